"""Money, as ledgers and ad platforms write it: $1,234.50, 1.234,50 €, USD 12, (12.00), 12.00-."""

from .cells import Column, pc

# Not K, M or 万: they round the number, and are no currency.
_CURRENCY = (
    r"[A-Z]{0,3}\p{Sc}|[A-Z]{3}|R[Mps]?\.?|Fr\.?|S/|kr\.?|zł|Kč|Ft|lei|TL|руб\.?|р\.|грн"
    r"|[美港日欧]?元|円|원|đ"
)
_BEFORE = rf"^([(+−-]?) ?({_CURRENCY}) ?([(+−-]?[\d.,].*|-+)$"
_AFTER = rf"^(.*[\d.,)-]) ?({_CURRENCY})(\)?)$"
_SAME_CURRENCY = {"$": r"US\$|USD", "€": "EUR", "£": "GBP", "¥": "元|RMB|CNY|CN¥|円|JPY|JP¥"}


def without_currency(text: Column) -> Column:
    """Trimmed text as `parse_numbers` takes it. An accountant's brackets or trailing minus become a minus."""
    for pattern, replacement in [
        (_BEFORE, r"\1\3"),
        (_AFTER, r"\1\3"),
        (r"(\d)[.,]-+$", r"\1"),  # 12,- is a round sum
        (r"^\( ?(\d.*?) ?\)$|^(\d.*?) ?-$", r"-\1\2"),
        (r"^-+$", "0"),  # "$ -" is an accountant's zero
    ]:
        text = pc.replace_substring_regex(text, pattern, replacement)
    return text


def currencies(text: Column) -> Column:
    """The sign or code of each trimmed value, or null. One currency's usual spellings give one sign."""
    before, after = (
        pc.if_else(pc.match_substring_regex(text, form), pc.replace_substring_regex(text, form, r"\2"), None)
        for form in (_BEFORE, _AFTER)
    )
    found = pc.coalesce(before, after)
    for sign, spellings in _SAME_CURRENCY.items():
        found = pc.replace_substring_regex(found, f"^(?:{spellings})$", sign)
    return found

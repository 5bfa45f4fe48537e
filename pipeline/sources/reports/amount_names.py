"""What a column's name says of its numbers: an amount, such as money or seconds, or a count of events."""

import re

from ..parsing.columns import plain

MONEY = (
    r"revenues?|rev|gmv|amount|amt|income|earnings?|profit|turnover"
    r"|(?:order|conv|conversion|purchase|basket|cart|sales?|transaction|payment)s?_value"
    r"|umsatz|ingresos|receita|ricavi|выручка|доход|매출액?"
    r"|.*(?:金额|金額|收入|收益|营收|流水|销售额|成交额|交易额|売上高?|[^\x00-\x7f]gmv)"
)
TIME_SPENT = (
    r"(?:watch|play|dwell|view|stay|read|listen)(?:ed|ing)?_?(?:time|duration|dur|seconds|secs?|ms|minutes)"
    r"|time_(?:spent|watched)|(?:seconds|minutes)_(?:watched|played|viewed)"
    r"|.*(?:(?:观看|播放|停留|阅读|消费|使用)总?时长|(?:視聴|再生)時間)"
)
_OTHER_AMOUNTS = r"cost|spend|spent|price|duration|.*(?:时长|花费|消耗|费用)"
_AMOUNT_RATES = r"(?:e_?)?cpm|rp[mciuv]|gpm|epc|cp[ca]|arp+u|aov|roas"
_CURRENCIES = r"usd|eur|gbp|cny|rmb|jpy|krw|inr|brl|dollars?|euros?|yuan|yen|cents?|fen|micros|[$€£¥元円]"
_UNITS = rf"{_CURRENCIES}|seconds|secs?|ms|minutes|hours|秒|分钟"
_QUALIFIERS = rf"{_UNITS}|s|mins?|in|total|sum|net|gross|local|\d+[dh]|d\d+"
_TRAFFIC = r"click|clk|impression|imp|show|view|play|pv"
_EVENTS = (
    rf"{_TRAFFIC}|conv|conversion|order|purchase|buy|transaction|payment|checkout|cart|lead|sign_?up|result"
    r"|registration|install|download|subscription|booking|call|visit|pageview|session|event|action"
    r"|like|share|comment|follow|count|cnt|num"
)


def _words(name: str) -> str:
    """`Conv. value (USD)` and `convValueUsd` are conv_value_usd."""
    return re.sub(r"[\s_.:/()\[\]]+", "_", plain(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name))).strip("_")


def ends_with(name: str, pattern: str) -> bool:
    """The last word, short of a unit, says what a column holds: `order_revenue`, but `revenue_orders`."""
    words = _words(name)
    return bool(re.search(rf"(?:^|_)(?:{pattern})(?:_(?:{_QUALIFIERS}))*$", words))


def names_a_count(name: str) -> bool:
    words = _words(re.sub(r"\(.*\)", "", name))
    return ends_with(words, rf"(?:{_EVENTS})s?|(?:{_TRAFFIC})s?_(?:amount|amt)|.*[数數量次]") or bool(
        re.match(r"(?:n|num|number|count|is|has)_", words)
    )


def names_an_amount(name: str) -> bool:
    """Or an amount per something, such as RPM."""
    name = _words(name).partition("_per_")[0]
    # Not the threshold of `plays_over_30_sec`.
    has_unit = re.search(rf"(?:^|(?<!\d)_)(?:{_UNITS})$", name)
    is_named = ends_with(name, f"{MONEY}|{TIME_SPENT}|{_OTHER_AMOUNTS}|{_AMOUNT_RATES}|ltv")
    return bool(has_unit or is_named) and not names_a_count(name)


def names_an_average(name: str) -> bool:
    """Not `cpc_revenue` or `revenue_per_day`, which are sums."""
    words = _words(name)
    per = rf"(?:^|_)(?:avg|average|mean|per_(?:{_TRAFFIC}|mille|1000|user|order|session)s?)(?:_|$)|[平人次]均"
    return bool(re.search(per, words) or re.fullmatch(rf"(?:{_AMOUNT_RATES})(?:_(?:{_QUALIFIERS}))*", words))


def names_money_of_any_currency(name: str) -> bool:
    """As opposed to `revenue_usd`, which has been converted."""
    return ends_with(name, MONEY) and not re.search(rf"(?:^|_)(?:{_CURRENCIES})(?:_|$)", _words(name))


def may_name_an_amount(name: str) -> bool:
    """Teams use these words for counts too."""
    return ends_with(name, "sales?|value")

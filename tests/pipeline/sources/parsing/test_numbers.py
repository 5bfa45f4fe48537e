from decimal import Decimal

import pyarrow as pa
import pytest
from aucwatch.pipeline.sources.parsing.cells import BadValueError, trimmed
from aucwatch.pipeline.sources.parsing.numbers import decimal_mark, parse_numbers, read_numbers
from hypothesis import given, settings
from hypothesis import strategies as st

seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)
CONVENTIONS = [("", "."), (",", "."), (".", ","), ("", ","), ("\u00a0", ","), ("\u202f", ","), ("'", ".")]


def written(number, places, group, decimal):
    return f"{number:,.{places}f}".translate({ord(","): group, ord("."): decimal})


@seeded
@given(
    st.lists(st.integers(0, 10**7), min_size=1, max_size=4),
    st.lists(st.decimals(0, 10**5, places=4), min_size=1, max_size=4),
    st.integers(0, 4),
    st.sampled_from(CONVENTIONS),
)
def test_a_file_is_read_rightly_or_refused_as_ambiguous(counts, amounts, places, convention):
    columns = {
        "impressions": trimmed(pa.array([written(count, 0, *convention) for count in counts])),
        "conversions": trimmed(pa.array([written(amount, places, *convention) for amount in amounts])),
    }
    try:
        mark = decimal_mark(columns, whole=["impressions"])
    except BadValueError as error:
        assert "decimal =" in str(error)
        assert all(text.isdigit() or text[-4] in ".," for c in columns.values() for text in c.to_pylist())
        mark = convention[1]
    assert parse_numbers(columns["impressions"], mark).to_pylist() == counts
    assert parse_numbers(columns["conversions"], mark).to_pylist() == [
        float(f"{a:.{places}f}") for a in amounts
    ]


@seeded
@given(
    st.lists(st.floats(allow_nan=False), min_size=1, max_size=5),
    st.sampled_from(".,"),
    st.sampled_from(["", " "]),
)
def test_scores_keep_every_bit_through_text(scores, decimal, padding):
    texts = [padding + repr(score).replace(".", decimal) for score in scores]
    assert read_numbers(pa.array([*texts, "NULL"]), None).to_pylist() == [*scores, None]


def test_scores_keep_their_stored_width():
    assert read_numbers(pa.array([0.1], pa.float32()), None).type == pa.float32()
    assert read_numbers(pa.array([Decimal("0.3")]), None).to_pylist() == [0.3]


def test_percent_signs_and_marks_for_no_value_are_understood():
    texts = trimmed(pa.array(["4,20 %", " --", "#DIV/0!", "１２", "−1,5"]))
    assert parse_numbers(texts, ",").to_pylist() == [pytest.approx(0.042), None, None, 12, -1.5]


@pytest.mark.parametrize("text", ["about 5", "1,23,4", "1.2.3", "5 kg", "(12)", "1,5"])
def test_what_is_no_number_is_refused(text):
    with pytest.raises(BadValueError, match="is not a number"):
        parse_numbers(pa.array([text]), ".")

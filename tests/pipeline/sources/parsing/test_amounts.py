"""An outcome's amounts in a log."""

from datetime import timedelta
from decimal import Decimal

import pyarrow as pa
import pytest
from aucwatch.pipeline.common.errors import InputError
from aucwatch.pipeline.sources.parsing.amounts import read_amounts
from aucwatch.pipeline.sources.parsing.cells import BadValueError

from tests.pipeline.sources.reading import batched, impressions, put, scored

ROWS = impressions(40)
ROWS["paid"] = ROWS["click"] * (ROWS["pctr"] * 100).round(2)
ONLINE = '[outcomes.revenue]\ncolumn = "paid"\n[[online]]\npath = "log.csv"\n'


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (["12.5", None, "-3", "nan"], [12.5, 0, -3, 0]),
        (["", "NULL", " 7 ", "-"], [0, 0, 7, 0]),
        (["$1,234.50", "-$5", "$-5", "($2.25)", "$ -", "0"], [1234.5, -5, -5, -2.25, 0, 0]),
        (["1.234,50 €", "12,5\u00a0€", "-3,00 €"], [1234.5, 12.5, -3]),
        (["￥12.5", "8元"], [12.5, 8]),
        (["USD 9.99", "4USD"], [9.99, 4]),
        (["R$ 1.299,90"], [1299.9]),
        (["12.345", "0.250"], [12.345, 0.25]),
        ([Decimal("19.90"), None], [19.9, 0]),
        ([timedelta(milliseconds=1500), None], [1.5, 0]),
        ([3, None], [3, 0]),
        ([None, None], [0, 0]),
        ([float("nan"), 2.0], [0, 2]),
    ],
)
def test_amounts_as_people_write_them(written, expected):
    amounts = read_amounts(pa.array(written), None)
    assert (amounts.type, amounts.to_pylist()) == (pa.float64(), expected)


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ([1.0, float("inf")], "infinite"),
        (["1", "-Infinity"], "infinite"),
        (["$5", "€5"], "more than one currency"),
        (["15.000", "0", "2.500"], "set decimal"),
        (["1,250", ""], "set decimal"),
        (["5", "free"], "not a number"),
        (["YES"], "not a number"),
        ([[0.3, 0.7]], "holds lists"),
    ],
)
def test_what_is_no_amount_is_refused(written, cause):
    with pytest.raises(BadValueError, match=cause):
        read_amounts(pa.array(written), None)


def test_the_decimal_setting_settles_a_doubt():
    assert [read_amounts(pa.array(["15.000"]), mark)[0].as_py() for mark in ".,"] == [15, 15000]


@pytest.mark.parametrize(
    ("column", "config"),
    [
        ("revenue", scored("log.csv", top="[outcomes.revenue]")),
        ("paid", scored("log.csv", top='[outcomes.revenue]\ncolumn = "paid"')),
        ("gmv", scored("log.csv", 'columns = { revenue = "gmv" }', '[outcomes.revenue]\ncolumn = "pctr"')),
        ("paid", ONLINE),
    ],
)
def test_the_column_is_the_mapped_one_or_the_outcomes(tmp_path, column, config):
    put(tmp_path, "log.csv", ROWS.rename(columns={"paid": column}))
    assert batched(tmp_path, config)["amount:revenue"].tolist() == ROWS["paid"].tolist()


def test_only_a_mapped_column_must_exist(tmp_path):
    put(tmp_path, "log.csv", ROWS.drop(columns="paid"))
    assert "amount:revenue" not in batched(tmp_path, ONLINE)
    with pytest.raises(InputError, match=r"no column 'gmv'.*Correct columns\.revenue"):
        batched(tmp_path, ONLINE + 'columns = { revenue = "gmv" }')


def test_a_bad_amount_is_found_by_its_line(tmp_path):
    put(tmp_path, "log.csv", ROWS.assign(paid=["$1.50"] * 6 + ["$1.2.3"] + ["$2"] * 33))
    with pytest.raises(InputError, match="line 8, column 'paid': holds a value that is not a number"):
        batched(tmp_path, ONLINE)


@pytest.mark.parametrize("paid", [ROWS["paid"], ROWS["paid"].astype(int), "$" + ROWS["paid"].astype(str)])
def test_amounts_given_as_a_label_are_refused(tmp_path, paid):
    put(tmp_path, "log.csv", ROWS.assign(paid=paid))
    with pytest.raises(InputError, match=r"column 'paid'.*under \[outcomes\]"):
        batched(tmp_path, scored("log.csv", 'columns = { conversion = "paid" }'))

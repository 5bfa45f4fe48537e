"""DECIMAL and BIT values, as stored and as Spark and databases export them."""

from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest

from tests.pipeline.sources.parsing.test_roles import standard
from tests.pipeline.sources.reading import assert_measures, impressions, put, read, scored


def decimals(*values, scale=10):
    return pa.array([None if v is None else Decimal(v) for v in values], pa.decimal128(38, scale))


ONE_AND_ZERO = [
    decimals("1", "0"),
    decimals("1", "0", scale=1),
    pa.array(["1.00", "0.00"]),
    pa.array(["1,00", "0,00"]),
    pa.array(["1.0000000000", "0E-10"]),
    pa.array([b"\x01", b"\x00"]),
    pa.array([b"\x01", b"\x00"], pa.binary(1)),
]


@pytest.mark.parametrize("flags", ONE_AND_ZERO)
def test_flags_are_excluded_named_and_read_as_labels(flags):
    for listed, left in [(1, 0.2), (True, 0.2), ("1.00", 0.2), (0, 0.1), (False, 0.1)]:
        assert standard({"exclude": {"bot": listed}}, bot=flags, pctr=[0.1, 0.2])["score:pctr"] == [left]
    assert standard(click=flags)["label:click"] == [1, 0]
    assert standard({"positive": {"click": 0}}, click=flags)["label:click"] == [0, 1]
    assert standard({"rename": {"model": {"0": "base"}}}, model=flags)["model"] == ["1", "base"]


@pytest.mark.parametrize(
    ("column", "listed"),
    [
        (decimals("2.5", "25"), 2.5),
        (decimals("2.5", "25", scale=2), "2.50"),
        (decimals("100", "1", scale=0), 100),
        (decimals("100", "1", scale=2), 100),
        (decimals("12345678901234567890123", "12345678901234567890124"), "12345678901234567890123"),
        (pa.array(["2.50", "25.00"]), 2.5),
        (pa.array(["2,50", "25,00"]), 2.5),
        (pa.array(["2", "2,000"]), 2),
        (pa.array(["1.1", "1.10"]), 1.1),
        (pa.array(["1.10", "1.1"]), "1.10"),
        (pa.array(["1.20", "1.10"]), ["1.20", "1.1"]),
    ],
)
def test_numbers_are_compared_by_value_and_text_as_written(column, listed):
    assert standard({"exclude": {"kind": listed}}, kind=column, pctr=[0.1, 0.2])["score:pctr"] == [0.2]
    assert standard({"positive": {"click": listed}}, click=column)["label:click"] == [1, 0]


def test_a_stored_decimal_is_named_as_a_float_is_and_a_version_as_written():
    assert standard(model=decimals("17", "1.5", "0", "10", None))["model"] == [
        "17",
        "1.5",
        "0",
        "10",
        "(blank)",
    ]
    rename = {"rename": {"model": {"1.1": "old"}}}
    assert standard(rename, model=["1.1", "1.10", "2.0"])["model"] == ["old", "1.10", "2.0"]
    assert standard({"rename": {"model": {"17.0": "a"}}}, model=decimals("17", scale=1))["model"] == ["a"]


def test_decimal_ids_are_the_integers_and_keep_every_digit():
    long, longer = "1234567890123456789", "12345678901234567890123"
    assert standard(user=decimals(long, "0", None))["user"] == [int(long), 0, None]
    assert standard(user=decimals(longer, "10", scale=1))["user"] == [longer, "10"]
    assert standard(user=[f"{long}.00", "0E-10", "1.10", "a.00"])["user"] == [long, "0", "1.10", "a.00"]


@pytest.mark.parametrize("name", ["clicks.parquet", "clicks.csv"])
def test_decimal_keys_join_integer_ones(tmp_path, name):
    rows = impressions()
    put(tmp_path, "log.parquet", rows.drop(columns="click"))
    keys = [Decimal(f"{key}.000") for key in rows[rows["click"] == 1]["request_id"]]
    put(tmp_path, name, pd.DataFrame({"request_id": keys}))
    join = f'join.click = {{ path = "{name}", on = "request_id" }}'
    assert_measures(read(tmp_path, scored("log.parquet", join)), rows)

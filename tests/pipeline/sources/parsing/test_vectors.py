import pyarrow as pa
import pytest
from aucwatch.pipeline.sources.parsing.cells import BadValueError
from aucwatch.pipeline.sources.parsing.numbers import read_numbers
from pyarrow import orc

from tests.pipeline.sources.reading import assert_measures, impressions, put, read, scored

ROWS = impressions(300)
ROWS.loc[:9, "pctr"] = [0.0, 1.0] * 5
SPARK_VECTOR = pa.struct(
    {"type": pa.int8(), "size": pa.int32(), "indices": pa.list_(pa.int32()), "values": pa.list_(pa.float64())}
)


def spark_vector(yes):
    if yes in (0, 1):
        return {"type": 0, "size": 2, "indices": [int(yes)], "values": [1.0]}
    return {"type": 1, "values": [1 - yes, yes]}


def spark_text(yes):
    return f"(2,[{yes:.0f}],[1.0])" if yes in (0, 1) else f"[{1 - yes},{yes}]"


@pytest.mark.parametrize("name", ["log.parquet", "log.orc"])
@pytest.mark.parametrize("column", ["probability", "probability.values", "out.p", "out.p.values", "pair"])
def test_a_stored_vector_gives_the_positive_class(tmp_path, name, column):
    vectors = pa.array(map(spark_vector, ROWS["pctr"]), SPARK_VECTOR)
    table = (
        pa.table(ROWS.drop(columns="pctr"))
        .append_column("probability", [vectors])
        .append_column("out", [pa.StructArray.from_arrays([vectors], ["p"])])
        .append_column("pair", [[[1 - yes, yes] for yes in ROWS["pctr"]]])
    )
    orc.write_table(table, tmp_path / name) if name.endswith("orc") else put(tmp_path, name, table)
    assert_measures(read(tmp_path, scored(name).replace('"pctr"', f'"{column}"')), ROWS)


def test_a_vector_in_a_text_file_gives_the_positive_class(tmp_path):
    put(tmp_path, "log.csv", ROWS.assign(pctr=ROWS["pctr"].map(spark_text)))
    assert_measures(read(tmp_path, scored("log.csv")), ROWS)


@pytest.mark.parametrize(
    "column",
    [
        pa.array([None, "[0.75,0.25]", "(2,[1],[1.0])"]),
        pa.array(["NULL", "(2,[0,1],[0.75,0.25])", "[0.0, 1.0]"]),
        pa.array(["", "[7.5e-01 2.5e-01]", "[0. 1.]"]),
        pa.array([None, "DenseVector([0.75, 0.25])", "DenseVector([0.0, 1.0])"]),
        pa.array([None, "(0.75, 0.25)", "(0, 1)"]),
        pa.array([None, "[0.25]", "[1.]"]),
        pa.array([None, [0.25], [1]]),
        pa.array([None, "{0.75,0.25}", "{0,1}"]),
        pa.array([None, [0.75, 0.25], [0, 1]], pa.list_(pa.float32(), 2)),
        pa.array([[0.5, 0.5], None, [0.75, 0.25], [0, 1]], pa.large_list(pa.float64()))[1:],
        pa.array([spark_vector(0), None, spark_vector(0.25), spark_vector(1)], SPARK_VECTOR)[1:],
    ],
)
def test_every_form_of_a_vector_is_read_and_blanks_stay_blank(column):
    assert read_numbers(column, None).to_pylist() == [None, 0.25, 1]


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        (pa.array([[0.5, 0.5], [0.2, 0.3, 0.5]]), "two classes"),
        (pa.array([[0.4], [0.4, 0.6]]), "two classes"),
        (pa.array(["[0.2,0.3,0.5]"]), "two classes"),
        (pa.array(["[0.25]", "[0.4,0.6]"]), "two classes"),
        (pa.array(["(3,[1],[1.0])"]), "two classes"),
        (pa.array([{"type": 0, "size": 3, "indices": [0, 2], "values": [0.5, 0.5]}]), "two classes"),
        (pa.array([[0.04, 0.01]]), "add up to 1"),
        (pa.array(["[0.04,0.01]"]), "add up to 1"),
    ],
)
def test_other_vectors_are_refused(column, cause):
    with pytest.raises(BadValueError, match=cause):
        read_numbers(column, None)


@pytest.mark.parametrize("name", ["log.parquet", "log.orc"])
def test_each_item_of_a_request_may_hold_a_vector(tmp_path, name):
    rows = ROWS.assign(business_line="feed", model="a")
    items = [{"click": row.click, "p": [1 - row.pctr, row.pctr]} for row in rows.itertuples()]
    table = pa.table(rows[["time", "business_line", "model"]][::3].reset_index(drop=True))
    table = table.append_column("items", [[items[start : start + 3] for start in range(0, len(items), 3)]])
    orc.write_table(table, tmp_path / name) if name.endswith("orc") else put(tmp_path, name, table)
    toml = scored(name, 'columns.click = "items.click"').replace('"pctr"', '"items.p"')
    assert_measures(read(tmp_path, toml), rows)

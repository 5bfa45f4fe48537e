import bz2
import csv
import gzip
import io
import json
import re

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from aucwatch.pipeline.common.errors import InputError
from aucwatch.pipeline.sources.formats import blocks, streams
from aucwatch.pipeline.sources.logs.read import LogInput
from aucwatch.pipeline.sources.reading import readings_of
from pyarrow import orc

from tests.pipeline.sources.reading import assert_measures, cells, impressions, put, read, scored, source_of

ROWS = impressions()
TABLE = pa.Table.from_pandas(ROWS, preserve_index=False)
CSV = ROWS.to_csv(index=False)
RECORDS = ROWS.assign(time=ROWS["time"].astype(str)).to_dict("records")
JSONL = "".join(json.dumps(record) + "\n" for record in RECORDS)


def saved(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


FILES = {
    "log.parquet": saved(lambda buffer: pq.write_table(TABLE, buffer, row_group_size=100)),
    "000000_0": saved(lambda buffer: pq.write_table(TABLE, buffer)),
    "log.orc": saved(lambda buffer: orc.write_table(TABLE, buffer)),
    "log.csv": CSV.encode(),
    "log.CSV.gz": gzip.compress(CSV[:5000].encode()) + gzip.compress(CSV[5000:].encode()),
    "log.csv.zst": pa.compress(CSV.encode(), "zstd", asbytes=True),
    "log.csv.bz2": bz2.compress(CSV.encode()),
    "log.csv.lz4": pa.compress(CSV.encode(), "lz4", asbytes=True),
    "log.tsv": CSV.replace(",", "\t").encode(),
    "windows.txt": CSV.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "german.csv": CSV.replace(",", ";").replace(".", ",").encode("utf-8-sig"),
    "no_bom.csv": CSV.encode("utf-16-le"),
    "preamble.csv": ("Report\n\nDate,1/2/26\n" + "Filter,Equals: shop\n" * 4000 + CSV).encode(),
    "hive.tsv": ROWS.add_prefix("t.").to_csv(index=False, sep="\t").encode(),
    "spark.csv": ROWS.assign(title=['5" tall, "red"', 'a "b",\nc', 'size 7"'] * 200)
    .to_csv(index=False, doublequote=False, escapechar="\\", quoting=csv.QUOTE_ALL)
    .encode(),
    "backslashes.csv": ROWS.assign(folder=["C:\\a,b\\", '{"a": "\\"b\\""}'] * 300)
    .to_csv(index=False)
    .encode(),
    "wrapped.json": json.dumps({"timestamp": 1, "errors": [], "data": RECORDS}).encode(),
    "pretty.json": json.dumps(
        {"code": 0, "data": {"fields": [{"name": "x"}], "list": RECORDS}}, indent=2
    ).encode(),
    "jq.json": "\n".join(json.dumps(record, indent=2) for record in RECORDS).encode(),
    "mac.csv": CSV.replace("\n", "\r").encode(),
    "titled.csv": f"曝光日志\n\n{CSV.replace('model', ' MODEL')},,,,,,\n合计,,,,,9,\n".encode("gbk"),
    "joined.csv": (ROWS[:300].to_csv(index=False) + ROWS[300:].to_csv(index=False)).encode(),
    "multiline.csv": ROWS.assign(title='say "hi",\nthen go').to_csv(index=False).encode(),
    "log.jsonl": JSONL.encode(),
    "log.json.gz": gzip.compress(JSONL.encode()),
    "array.json": json.dumps(RECORDS, indent=1).encode(),
    "mixed.jsonl": "\n".join(
        json.dumps({k: str(v) for k, v in r.items()} if i % 7 == 6 else r) for i, r in enumerate(RECORDS)
    ).encode(),
    "log.xlsx": saved(
        lambda buffer: pd.DataFrame(RECORDS).astype({"user": str}).to_excel(buffer, index=False)
    ),
}


@pytest.fixture(scope="module")
def gauc(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reference")
    put(folder, "log.parquet", ROWS.assign(user=ROWS["user"] % 100))
    return {
        key: pytest.approx(value)
        for key, value in cells(read(folder, scored("log.parquet")), "offline", "gauc").items()
    }


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("split", [False, True], ids=["whole", "in blocks on threads"])
def test_every_format_gives_the_same_figures(tmp_path, monkeypatch, gauc, name, split):
    if split:
        monkeypatch.setattr(streams, "_SMALL_FILE_BYTES", 0)
        monkeypatch.setattr(streams, "BATCH_ROWS", 200)
        monkeypatch.setattr(blocks, "_BLOCK_BYTES", 7001)
        monkeypatch.setattr(blocks, "_HEAD_BYTES", 1024)
    put(tmp_path, name, FILES[name])
    days = read(tmp_path, scored(name))
    assert_measures(days, ROWS)
    assert cells(days, "offline", "gauc") == gauc


@pytest.mark.parametrize(
    "name",
    ["log.parquet", "000000_0", "log.orc", "log.csv", "log.CSV.gz", "log.csv.zst", "log.jsonl", "log.xlsx"],
)
@pytest.mark.parametrize("kept", [0, -25])
def test_a_file_that_is_cut_short_fails_by_name(tmp_path, name, kept):
    put(tmp_path, f"x{name}", FILES[name][:kept])
    with pytest.raises(InputError, match=re.escape(name)):
        read(tmp_path, scored(f"x{name}"))


def test_part_files_whose_types_differ_are_read_together(tmp_path, gauc):
    narrow = ROWS[200:400].astype({"click": bool, "user": str, "model": "category"})
    put(tmp_path, "log/part-0.parquet", ROWS[:200])
    put(tmp_path, "log/part-1.parquet", narrow[narrow.columns[::-1]].assign(extra=1))
    put(
        tmp_path,
        "log/part-2.csv",
        ROWS[400:].assign(time=ROWS["time"].map(lambda t: int(t.timestamp())), click=ROWS["click"] * 1.0),
    )
    put(tmp_path, "log/part-3.csv", "")
    put(tmp_path, "log/part-4.parquet", ROWS[:0])
    days = read(tmp_path, scored("log"))
    assert_measures(days, ROWS)
    assert cells(days, "offline", "gauc") == gauc


def test_many_small_files_are_joined_yet_a_bad_one_is_named(tmp_path):
    for index in range(30):
        put(tmp_path, f"log/part-{index}.parquet", ROWS[index::30])
    assert_measures(read(tmp_path, scored("log")), ROWS)
    put(tmp_path, "log/part-17.parquet", ROWS[17::30].assign(click=2))
    with pytest.raises(InputError, match=r"^log/part-17.parquet, row 1, column 'click'"):
        read(tmp_path, scored("log"))


@pytest.mark.parametrize("name", ["log.jsonl", "log.parquet", "log.orc"])
def test_nested_fields_are_columns(tmp_path, name):
    records = [r | {"model": {"name": r["model"], "tags": [1]}} for r in RECORDS]
    table = pa.Table.from_pylist(records)
    content = {
        "log.jsonl": "\n".join(map(json.dumps, records)),
        "log.parquet": table,
        "log.orc": saved(lambda buffer: orc.write_table(table, buffer)),
    }
    put(tmp_path, name, content[name])
    assert_measures(read(tmp_path, scored(name, 'columns = { model = "model.name" }')), ROWS)


def test_a_json_key_that_first_appears_late_is_found(tmp_path):
    records = [*RECORDS[:-1], RECORDS[-1] | {"click": 1, "conversion": 1}]
    put(tmp_path, "log.jsonl", "\n".join(map(json.dumps, records)))
    days = read(tmp_path, scored("log.jsonl", 'blank_means_no = ["conversion"]'))
    assert sum(events for (events,) in cells(days, "online", "events", task="cvr").values()) == 1


def test_hive_text_without_a_header_is_read_with_the_header_setting(tmp_path):
    put(tmp_path, "000000_0", ROWS.to_csv(index=False, header=False, sep="\x01"))
    assert_measures(read(tmp_path, scored("000000_0", f"header = {json.dumps(list(ROWS))}")), ROWS)


def test_text_in_another_encoding_needs_only_the_setting(tmp_path):
    rows = ROWS.assign(business_line="лента")
    put(tmp_path, "log.csv", rows.to_csv(index=False).encode("cp1251"))
    assert_measures(read(tmp_path, scored("log.csv", 'encoding = "cp1251"')), rows)
    with pytest.raises(InputError, match="encoding ="):
        read(tmp_path, scored("log.csv", 'encoding = "utf-8"'))


def test_the_timestamps_that_spark_and_hive_write_are_utc(tmp_path):
    naive = pa.Table.from_pandas(ROWS.assign(time=ROWS["time"].dt.tz_localize(None)))
    content = saved(lambda buffer: pq.write_table(naive, buffer, use_deprecated_int96_timestamps=True))
    put(tmp_path, "log.parquet", content.replace(b"parquet-cpp-arrow", b"parquet-mr       "))
    assert_measures(read(tmp_path, scored("log.parquet", top='timezone = "Asia/Tokyo"')), ROWS, "Asia/Tokyo")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("log.csv", CSV.replace("request_id", "click"), "2 columns are called 'click'"),
        ("log.parquet", ROWS.assign(model=[["a"]] * len(ROWS)), "column 'model': holds lists"),
    ],
    ids=["a column twice", "a list"],
)
def test_an_unusable_file_is_explained(tmp_path, name, content, message):
    put(tmp_path, name, content)
    with pytest.raises(InputError, match=message):
        read(tmp_path, scored(name))


def test_a_quote_in_unquoted_tab_separated_text_swallows_no_rows(tmp_path):
    titles = ['"red shoes', "hat", 'screen 5"'] * 200
    lines = [
        f"{line}\t{title}\n"
        for line, title in zip(CSV.replace(",", "\t").splitlines(), ["title", *titles], strict=True)
    ]
    put(tmp_path, "log.tsv", "".join(lines))
    assert_measures(read(tmp_path, scored("log.tsv")), ROWS)


def test_an_optional_json_key_in_a_later_block_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "_BLOCK_BYTES", 5000)
    put(tmp_path, "log.jsonl", JSONL + json.dumps(RECORDS[0] | {"conversion": 1}))
    (part,) = LogInput(readings_of(source_of(tmp_path, scored("log.jsonl")))[0], lambda _day: True).parts()
    assert list(part())[-1].rows["label:conversion"][-1].as_py() == 1

"""A message says where bad input lies, and quotes none of it."""

import io
import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from aucwatch.pipeline import evaluate
from aucwatch.pipeline.common.errors import InputError
from aucwatch.pipeline.sources.formats import blocks, streams
from aucwatch.pipeline.sources.formats.file import File
from aucwatch.pipeline.sources.formats.loading import reading
from pyarrow import orc

from tests.pipeline.sources.reading import impressions, put, read, scored

ROWS = impressions().astype({"time": str, "user": str})
LOST = "1.38001E+10"  # an id that has been through a spreadsheet
BAD = ROWS.assign(user=ROWS["user"].mask(ROWS.index == 555, LOST))


def refusal(folder, name, content, more=""):
    put(folder, name, content)
    with pytest.raises(InputError) as caught:
        read(folder, scored(name, more))
    return caught.value


def saved(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.fixture(params=[False, True], ids=["whole", "in blocks on threads"])
def either_way(request, monkeypatch):
    if request.param:
        monkeypatch.setattr(streams, "_SMALL_FILE_BYTES", 0)
        monkeypatch.setattr(streams, "BATCH_ROWS", 200)
        monkeypatch.setattr(blocks, "_BLOCK_BYTES", 5000)


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize(
    ("name", "content", "place"),
    [
        ("log.csv", BAD.to_csv(index=False), "line 557"),
        (
            "titled.csv",
            ("Log\r\n\r\n" + BAD.to_csv(index=False, lineterminator="\r\n")).encode("utf-16"),
            "line 559",
        ),
        ("multiline.csv", BAD.assign(title="a\nb").to_csv(index=False), "line 1112"),
        ("log.jsonl", "\n" + BAD.to_json(orient="records", lines=True), "line 557"),
        ("log.json", BAD.to_json(orient="records"), "record 556"),
        ("log.parquet", saved(lambda to: pq.write_table(pa.table(BAD), to, row_group_size=70)), "row 556"),
        (
            "log.orc",
            saved(lambda to: orc.write_table(pa.table(BAD), to, batch_size=50, stripe_size=1)),
            "row 556",
        ),
        ("log.xlsx", saved(lambda to: BAD.to_excel(to, index=False, startrow=2)), "row 559"),
    ],
    ids=lambda given: given if isinstance(given, str) and len(given) < 20 else "",
)
def test_a_bad_cell_is_placed_and_not_quoted(tmp_path, name, content, place):
    error = refusal(tmp_path, name, content, 'exclude = { model = "none", request_id = [1000, 1550] }')
    assert str(error).startswith(f"{name}, {place}, column 'user': ")
    assert "38001" not in str(error)
    assert error.example == LOST


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize(
    ("name", "bad"),
    [
        ("log.csv", "2026-03-12,feed,a,carol@example.com,1,1,0.5,extra"),
        ("log.jsonl", '{"user": "carol@example.com", "click": '),
        ("log.jsonl", '"carol@example.com"'),
    ],
)
def test_a_bad_row_is_placed_and_not_quoted(tmp_path, name, bad):
    text = ROWS.to_csv(index=False) if name == "log.csv" else ROWS.to_json(orient="records", lines=True)
    lines = text.splitlines()
    error = refusal(tmp_path, name, "\n".join([*lines[:500], bad, *lines[500:]]))
    assert str(error).startswith(f"{name}, line 501: ")
    assert "carol" not in str(error)
    assert error.example == bad


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("log.csv", "2026-03-12 10:00,feed,carol,1,0.5\n2026-03-12 10:01,feed,dave,0,0.4\n"),
        ("log.csv", "carol,click,user,0.5\ndave,view,user,0.4\n"),
        ("log.csv", "carol,click\ndave,view\n"),
        ("log.csv", "carol_time,timer\n"),
        ("log.xlsx", saved(lambda to: pd.DataFrame([["carol", "click", 1]]).to_excel(to, header=False))),
        ("log.json", json.dumps({"carol": {"click": 1}, "dave": {"click": 0}})),
        ("log.jsonl", '{"click": 1, "seen": {"carol": 1}}\n{"click": 0, "seen": {"dave": 1}}\n'),
    ],
    ids=range(7),
)
def test_names_that_may_be_data_are_not_listed(tmp_path, name, content):
    error = refusal(tmp_path, name, content)
    assert "no column" in str(error)
    assert "carol" not in str(error)
    assert "carol" in error.example


@pytest.mark.parametrize("name", ["log.csv", "log.jsonl", "log.parquet"])
def test_real_column_names_are_listed(tmp_path, name):
    rows = ROWS.rename(columns={"pctr": "p_ctr"})
    error = refusal(tmp_path, name, rows.to_json(orient="records", lines=True) if "json" in name else rows)
    assert "no column 'pctr' (is it 'p_ctr'?) among time, business_line" in str(error)


def test_arrows_own_words_stay_out_of_the_message(tmp_path):
    file = File("log.csv", "log.csv", 1, 0)
    with pytest.raises(InputError) as caught, reading(file):
        pa.array(["carol"]).cast(pa.int64())
    assert "carol" not in str(caught.value)
    assert "carol" in caught.value.example


def test_a_bad_weight_is_described_and_not_quoted(tmp_path):
    put(tmp_path, "log.parquet", ROWS.assign(weight=-13800138000))
    problems = "".join(problem for day in read(tmp_path, scored("log.parquet")) for problem in day.problems)
    assert "column 'weight' holds a negative number" in problems
    assert "138001" not in problems


def test_evaluate_names_the_row_and_notes_the_value():
    with pytest.raises(InputError, match=r"^the table, row 556, column 'user'") as caught:
        evaluate(BAD, scores="pctr")
    assert caught.value.__notes__ == [f"For example: '{LOST}'"]

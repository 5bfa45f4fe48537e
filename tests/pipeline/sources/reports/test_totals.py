import itertools

import numpy as np
import pandas as pd
import pytest
from aucwatch.pipeline.common.errors import InputError

from tests.pipeline.sources.reading import cells, put, read, report

HEAD = "time,model,place,impressions,clicks\n"
ROWS = "2026-03-12,a,top,900,31\n2026-03-12,b,top,700,12\n2026-03-13,a,top,800,24\n2026-03-13,b,top,600,18\n"
RIGHT = {("12", "a"): 900, ("12", "b"): 700, ("13", "a"): 800, ("13", "b"): 600}


def days_of(folder, text, more=""):
    put(folder, "r.csv", text)
    return read(folder, report(more=more))


def impressions(folder, text, more=""):
    found = cells(days_of(folder, text, more), "online", "trials")
    return {(day[-2:], model): trials for (day, _, model), (trials,) in found.items()}


@pytest.mark.parametrize(
    "totals",
    [
        "2026-03-12,,,1600,43\n2026-03-13,,,1400,42",
        "2026-03-12,Toplam,top,1600,43\n2026-03-13,Toplam,top,1400,42\n,Genel,top,3000,85",
        "2026-03-12,,Hesap,1600,43\n2026-03-12,,Kampanyalar,1600,43",
        "2026-03-12,,Total: account,1750,49",
        "2026-03-12,,,1601,",
        "2026-03-12,,,3000,85",
        "2026-03-13,합계,top,3000,85",
        "1970-01-01,Всего,,3000,85",
        "0000-00-00,,,3100,90",
        ",a,top,1700,55\n,b,top,1300,30\n,,,3000,85",
        ",Keskiarvo,,750,21",
        "Moyenne,a,top,850,27",
        "2026-03-12 Yhteensä,,,1600,43\n2026-03-13 Yhteensä,,,1400,42\n4 riviä,,,3000,85",
    ],
)
def test_totals_are_known_in_any_language(tmp_path, totals):
    assert impressions(tmp_path, f"{HEAD}{ROWS}{totals}") == RIGHT
    assert impressions(tmp_path, f"{HEAD}{totals}\n{ROWS}") == RIGHT


@pytest.mark.parametrize("seed", range(24))
def test_any_rollup_gives_the_counts_of_its_details(tmp_path, seed):
    random, names = np.random.default_rng(seed), ["business_line", "model", "place"]
    every = itertools.product(["2026-03-12", "2026-03-13", "2026-03-14"], "xy", "abc", ["top", "side"])
    rows = pd.DataFrame(every, columns=["time", *names]).sample(frac=0.85, random_state=seed)
    rows["impressions"] = random.integers(500, 9000, len(rows))
    rows["clicks"] = random.binomial(rows["impressions"], 0.04)
    levels = [names[:2], names[:1], [], names[1:], names[1:2]][: 1 + seed % 5]
    totals = [rows.groupby(["time", *kept])[["impressions", "clicks"]].sum().reset_index() for kept in levels]
    table = pd.concat([rows, *totals]).fillna(["", "Kokku", "All"][seed % 3])
    put(tmp_path, "r.csv", table.sample(frac=1, random_state=seed))
    expected = rows.groupby(["time", *names[:2]])["impressions"].sum()
    found = cells(read(tmp_path, '[[online]]\npath = "r.csv"'), "online", "trials")
    assert found == {key: (count,) for key, count in expected.items()}


def test_a_long_tail_of_small_rows_has_no_totals(tmp_path):
    random = np.random.default_rng(0)
    every = itertools.product(pd.date_range("2026-03-01", periods=20), range(15), range(30))
    rows = pd.DataFrame(every, columns=["time", "model", "keyword"]).sample(frac=0.1, random_state=0)
    rows["keyword"] = [f"k{number}" if number else "" for number in rows["keyword"]]
    rows["impressions"] = random.geometric(0.2, len(rows))
    rows["clicks"] = random.binomial(rows["impressions"], 0.05)
    assert sum(impressions(tmp_path, rows).values()) == rows["impressions"].sum()


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (["a,top,500,20", "b,top,500,20"], {"a": 500, "b": 500}),
        (["a,,500,20", "b,top,500,20"], {"a": 500, "b": 500}),
        (["a,top,500,20", "a,side,500,20"], {"a": 1000}),
        (["a,top,1000,41", "b,top,500,20", "c,top,500,25"], {"a": 1000, "b": 500, "c": 500}),
        (["a,top,500,20", "all,top,500,23"], {"a": 500, "all": 500}),
        (["a,x,600,30", "b,x,300,15", "c,x,300,15"], {"a": 600, "b": 300, "c": 300}),
        (["a,x,8000,400", "b,x,4000,190", "c,x,4000,210"], {"a": 8000, "b": 4000, "c": 4000}),
        (["a,x,9000,400", "b,y,6000,290", "c,z,3000,110"], {"a": 9000, "b": 6000, "c": 3000}),
        (["a,x,9137,401", "b,x,6100,290", "c,x,3037,111"], {"a": 9137, "b": 6100, "c": 3037}),
        (["a,top,8000,400", "a,side,4000,200", "a,end,4000,200"], {"a": 16000}),
        (["a,top,900,31", "a,side,700,12", "a,Total: Account,1750,49"], {"a": 1600}),
        (["a,top,900,31", "a,,700,12"], {"a": 1600}),
        (["a,Retargeting,100,5", "a,All,90,5"], {"a": 190}),
    ],
)
def test_real_rows_are_kept_though_counts_are_equal(tmp_path, rows, expected):
    found = impressions(tmp_path, HEAD + "".join(f"2026-03-12,{row}\n" for row in rows))
    assert {model: count for (_, model), count in found.items()} == expected


@pytest.mark.parametrize(
    ("rows", "exclude", "counted", "excluded"),
    [
        (["a,Kokku,600,30", "a,top,400,19", "a,side,200,11"], 'place = "Kokku"', 1200, 600),
        (["a,Kokku,60002,30", "a,top,40000,19", "a,side,20000,11"], 'place = "Kokku"', 120002, 60000),
        (["a,Kokku,613,30", "a,top,613,30"], 'place = "Kokku"', 1226, 613),
        (["a,,655,33", "a,top,400,19", "a,side,200,11"], 'place = ""', 1255, 600),
        (["a,Total,600,30", "a,top,600,30", "a,Mean,590,29"], 'place = ["Total", "Mean"]', 1790, 600),
        (["a,All,130,5", "a,top,100,5"], 'place = "All"', 230, 100),
    ],
)
def test_a_row_that_may_be_a_total_needs_a_setting(tmp_path, rows, exclude, counted, excluded):
    text = HEAD + "".join(f"2026-03-12,{row}\n" for row in rows)
    (day,) = days_of(tmp_path, text)
    assert "row 1 below the header, may be a total" in day.problems[0]
    assert ("feed", "a", "ctr") in day.failed
    assert "a" not in [row["model"] for row in day.online]
    assert sum(impressions(tmp_path, text, 'repeats = "count"').values()) == counted
    assert sum(impressions(tmp_path, text, f"exclude.{exclude}").values()) == excluded


def test_a_row_that_equals_the_only_other_day_after_day_is_in_doubt(tmp_path):
    rows = [
        f"2026-03-{day},a,{place},{day * 37},{day}\n" for day in (11, 12, 13) for place in ("top", "Kokku")
    ]
    assert all("may be a total" in day.problems[0] for day in days_of(tmp_path, HEAD + "".join(rows)))


def test_a_total_counts_excluded_rows_and_days_before_the_start(tmp_path):
    text = f"{HEAD}{ROWS}2026-03-13,,,3000,85"
    assert impressions(tmp_path, text, 'start = 2026-03-13\nexclude.model = "b"') == {("13", "a"): 800}


def test_a_total_stays_if_its_parts_are_excluded(tmp_path):
    text = HEAD + "2026-03-12,a,top,900,31\n2026-03-12,a,side,700,12\n2026-03-12,a,All,1600,43"
    assert impressions(tmp_path, text, 'exclude.place = ["top", "side"]') == {("12", "a"): 1600}


def test_an_excluded_row_need_not_be_readable(tmp_path):
    assert impressions(tmp_path, f"{HEAD}{ROWS}2026-03-12,qa,top,1 or 2,0", 'exclude.model = "qa"') == RIGHT


def test_a_row_before_the_start_need_not_be_readable(tmp_path):
    assert impressions(tmp_path, f"{HEAD}2026-03-01,a,top,tbd,0\n{ROWS}", "start = 2026-03-12") == RIGHT


def test_an_empty_report_may_have_its_total(tmp_path):
    assert days_of(tmp_path, HEAD + "Toplam,,,0,0") == []


def test_an_hourly_report_may_have_a_row_for_the_day(tmp_path):
    text = HEAD + "2026-03-12 00:00,a,x,900,31\n2026-03-12 01:00,a,x,700,12\n2026-03-12,a,x,1600,43"
    assert impressions(tmp_path, text) == {("12", "a"): 1600}


@pytest.mark.parametrize(
    "rows",
    [
        "2026-03-12,a,top,900,31\n,b,top,1700,12",
        "2026-03-12,a,top,900,31\n,,side,700,12",
        f"{ROWS},b,top,650,12",
        f"{ROWS}2026-03,c,top,650,12",
    ],
)
def test_a_row_that_has_lost_its_day_is_not_dropped(tmp_path, rows):
    with pytest.raises(InputError, match=r"r\.csv, row \d below the header, has no time"):
        days_of(tmp_path, HEAD + rows)


def test_of_aucs_by_slice_the_row_for_all_is_taken(tmp_path):
    put(tmp_path, "r.csv", "time,model,os,auc\n20260312,a,ios,0.6\n20260312,a,all,0.7")
    days = read(tmp_path, report().replace("online", "offline"))
    assert list(cells(days, "offline", "auc").values()) == [(0.7,)]


@pytest.mark.parametrize(("impressions", "models"), [(700, {"max", "mean", "sum"}), (1500, {"max", "mean"})])
def test_a_model_named_sum_is_a_total_only_if_the_counts_say_so(tmp_path, impressions, models):
    rows = f"2026-03-01,max,1000,50\n2026-03-01,mean,500,20\n2026-03-01,sum,{impressions},70\n"
    put(tmp_path, "r.csv", f"time,model,impressions,clicks\n{rows}")
    assert {model for *_, model in cells(read(tmp_path, report()), "online")} == models


@pytest.mark.parametrize("column", ["model", "business_line"])
@pytest.mark.parametrize(
    ("measure", "arms"),
    [
        ("clicks", lambda day: [(9000, 400 + day), (6000, 290 + day), (3000, 110)]),
        ("clicks", lambda day: [(8002 + 2 * day, 400 + day), (4001 + day, 190 + day), (4001 + day, 210)]),
        ("clicks", lambda _day: [(9137, 401), (6100, 290), (3037, 111)]),
        ("ctr", lambda day: [(9137 + day, "5.0%"), (6100 + day, "5.2%"), (3037, "5.5%")]),
    ],
)
def test_an_arm_that_is_the_sum_of_two_others_every_day_is_kept(tmp_path, column, measure, arms):
    other = "business_line" if column == "model" else "model"
    rows = [
        (f"2026-03-{day}", "x", name, *arm)
        for day in (11, 12, 13)
        for name, arm in zip("abc", arms(day), strict=True)
    ]
    put(tmp_path, "r.csv", pd.DataFrame(rows, columns=["time", other, column, "impressions", measure]))
    found = cells(read(tmp_path, '[[online]]\npath = "r.csv"'), "online", "trials")
    assert [trials for (trials,) in found.values()] == [row[3] for row in rows]


@pytest.mark.parametrize("label", ["Kokku", "{day} kokku"])
def test_a_label_that_is_proven_a_total_is_one_even_where_it_is_a_little_off(tmp_path, label):
    rows = [
        f"2026-03-{day},a,top,{30000 + day},{900 + day}\n2026-03-{day},a,side,7000,120\n"
        f"2026-03-{day},a,{label.format(day=day)},{37000 + day + 9 * (day == 13)},{1020 + day}\n"
        for day in (11, 12, 13)
    ]
    assert impressions(tmp_path, HEAD + "".join(rows)) == {
        (str(day), "a"): 37000 + day for day in (11, 12, 13)
    }


@pytest.mark.parametrize("label", ["", "Kokku"])
def test_a_total_of_several_days_is_not_added_to_the_last(tmp_path, label):
    rows = [f"2026-03-{day},a,top,{1000 + day},50\n" for day in (11, 12, 13, 14)]
    total = "4050,200" if label else "3039,150"
    *earlier, last = days_of(tmp_path, HEAD + "".join(rows) + f"2026-03-14,a,{label},{total}")
    assert list(cells(earlier, "online", "trials").values()) == [(1011,), (1012,), (1013,)]
    assert "row 5 below the header, may be a total" in last.problems[0]

import gzip
import os

import pytest

from tests.pipeline.sources.reading import cells, put, read, report

HEAD = "time,model,impressions,clicks\n"
KEY = ("2026-03-12", "feed", "a")


def write(folder, files):
    """Each file's impressions by day of March, oldest file first."""
    for age, (name, counts) in enumerate(files.items()):
        text = HEAD + "".join(f"202603{day},a,{count},{count // 20}\n" for day, count in counts.items())
        path = put(folder, f"r/{name}", gzip.compress(text.encode()) if name.endswith(".gz") else text)
        os.utime(path, (age, age))


def outcome(folder, more="", path="r"):
    """Each day's impressions, or its problem."""
    return {
        day.day.day: day.problems[0] if day.problems else day.online[0]["trials"]
        for day in read(folder, report(path, more))
    }


@pytest.mark.parametrize(
    "files",
    [
        {"new.csv": {12: 520, 13: 630, 14: 700}, "old.csv": {11: 400, 12: 520, 13: 90}},
        {"x.csv": {11: 400, 12: 520, 13: 630, 14: 60}, "x (1).csv": {11: 400, 12: 520, 13: 630, 14: 700}},
        {"x_2026-03-15.csv": {12: 520, 13: 630, 14: 700}, "x_2026-03-14.csv": {11: 400, 12: 525, 13: 90}},
        {"x_0314.csv": {12: 520, 13: 630, 14: 700}, "x_0313.csv": {11: 400, 12: 515, 13: 90}},
        {"20260315/x.csv": {11: 400, 12: 520, 13: 630, 14: 700}, "20260314/x.csv": {14: 60}},
        {"x_2026-03-13.csv": {11: 400, 12: 520, 13: 90}, "x.csv": {12: 520, 13: 630, 14: 700}},
        {
            "dt=2026-03-15/part-0-ab.csv": {11: 400, 12: 520, 13: 630, 14: 700},
            "dt=2026-03-14/part-0-cd.csv": {14: 9},
        },
        {"c.csv": {13: 630, 14: 700}, "b.csv": {12: 520, 13: 630}, "a.csv": {11: 400, 12: 520}},
    ],
)
def test_an_export_that_shows_it_restates_another_replaces_it(tmp_path, files):
    write(tmp_path, files)
    assert outcome(tmp_path) == {11: 400, 12: 520, 13: 630, 14: 700}


@pytest.mark.parametrize(
    ("older", "newer", "count"),
    [
        ("ios.csv", "web.csv", 520),
        ("ios_2026-03-13.csv", "web_2026-03-14.csv", 520),
        ("account_1001.csv", "account_1002.csv", 520),
        ("x_2026-03-13.csv", "x_2026-03-14.csv", 40),
        ("x_20260314_0001.csv", "x_20260314_0002.csv", 520),
    ],
)
def test_files_that_may_be_other_traffic_fail_the_days_that_they_share(tmp_path, older, newer, count):
    write(tmp_path, {older: {11: 400, 12: 500}, newer: {12: count, 13: 600}})
    found = outcome(tmp_path)
    assert (found[11], found[13]) == (400, 600)
    assert f"r/{older} and r/{newer}" in found[12]
    assert outcome(tmp_path, 'overlap = "add"')[12] == 500 + count
    assert outcome(tmp_path, 'overlap = "latest"')[12] == count


def test_equal_impressions_alone_show_nothing(tmp_path):
    put(tmp_path, "r/ios.csv", HEAD + "20260312,a,1000,50")
    put(tmp_path, "r/web.csv", HEAD + "20260312,a,1000,21")
    assert "overlap =" in outcome(tmp_path)[12]


def test_equal_counts_under_other_labels_show_nothing(tmp_path):
    for name in ("ios", "web"):
        put(tmp_path, f"r/{name}.csv", f"os,{HEAD}{name},20260312,a,1000,50")
    assert "overlap =" in outcome(tmp_path)[12]


def test_a_daily_export_is_not_added_to_an_hourly_one(tmp_path):
    write(tmp_path, {"daily.csv": {11: 400, 12: 500}})
    put(tmp_path, "r/hourly.csv", HEAD + "2026-03-12 08:00,a,200,10\n2026-03-12 09:00,a,300,15")
    assert outcome(tmp_path) == {11: 400, 12: 500}


def test_hourly_files_add_up(tmp_path):
    for hour in range(3):
        put(tmp_path, f"r/h{hour}.csv", HEAD + f"2026-03-12 0{hour}:00,a,200,10")
    assert outcome(tmp_path) == {12: 600}


def test_rolling_exports_of_each_platform_add_up_once(tmp_path):
    write(tmp_path, {"ios_20260313.csv": {11: 400, 12: 50}, "ios_20260314.csv": {11: 400, 12: 500}})
    write(tmp_path, {"web_20260313.csv": {11: 300, 12: 30}, "web_20260314.csv": {11: 300, 12: 310}})
    assert outcome(tmp_path, 'overlap = "add"') == {11: 700, 12: 810}


@pytest.mark.parametrize("copy", ["{} (1).csv", "{}.csv.gz", "{}.csv~", "{} - Copy.csv"])
@pytest.mark.parametrize(("name", "more"), [("x", ""), ("x", 'overlap = "add"'), ("part-00000", "")])
def test_a_copy_counts_once(tmp_path, name, more, copy):
    write(tmp_path, {f"{name}.csv": {12: 500}, copy.format(name): {12: 500}})
    assert outcome(tmp_path, more) == {12: 500}


def test_rows_that_are_written_again_fail_their_days(tmp_path):
    rows = ["11,a,400,20,1.5", "12,a,90,4,0.3", "12,a,500,25,2.1", "13,a,600,30,2.4", "13,a,600,30,2.4"]
    put(tmp_path, "r/x.csv", "time,model,impressions,clicks,cost\n" + "".join(f"202603{r}\n" for r in rows))
    found = outcome(tmp_path)
    assert found[11] == 400
    assert "r/x.csv, rows 2 and 3" in found[12]
    assert "r/x.csv, rows 4 and 5" in found[13]
    assert outcome(tmp_path, 'repeats = "drop"') == {11: 400, 12: 500, 13: 600}
    assert outcome(tmp_path, 'repeats = "count"') == {11: 400, 12: 590, 13: 1200}


@pytest.mark.parametrize(
    "rows",
    [
        ("top,250,9", "side,250,9"),
        ("7,250,9", "8,250,9"),
        ("x,400,9", "x,100,2"),
        ("x,500,9", "x,0,0", "x,0,0"),
    ],
)
def test_rows_that_are_not_repeats_add_up(tmp_path, rows):
    put(
        tmp_path, "r/x.csv", "time,model,by,impressions,clicks\n" + "".join(f"20260312,a,{r}\n" for r in rows)
    )
    assert outcome(tmp_path) == {12: 500}


@pytest.mark.parametrize("names", [("part-00000.csv", "part-00001.csv"), ("os=ios/x.csv", "os=web/x.csv")])
def test_the_parts_of_one_export_add_up(tmp_path, names):
    for name in names:
        put(tmp_path, f"r/{name}", HEAD + "20260312,a,100,5")
    assert cells(read(tmp_path, report("r")), "online", "trials") == {KEY: (200,)}


def test_buckets_of_one_model_add_up_across_files(tmp_path):
    for bucket in ("exp_1", "exp_2"):
        put(tmp_path, f"r/{bucket}.csv", HEAD + f"20260312,{bucket},100,5")
    days = read(tmp_path, report("r", 'rename.model."exp_*" = "a"'))
    assert cells(days, "online", "trials") == {KEY: (200,)}


@pytest.mark.parametrize("name", ["data_202603{}.csv", "partner_{}.csv", "export_date=2026-03-{}/r.csv"])
def test_ordinary_exports_are_not_taken_for_parts(tmp_path, name):
    for day in (13, 14):
        put(tmp_path, "r/" + name.format(day), HEAD + "20260312,a,103,5")
    assert cells(read(tmp_path, report("r")), "online", "trials") == {KEY: (103,)}


@pytest.mark.parametrize(
    ("older", "newer"),
    [(["ios"], ["web"]), (["ios", "tv"], ["tv", "web"]), (["ios14"], ["ios15"]), (["7001"], ["7002"])],
)
def test_one_platforms_export_never_replaces_anothers(tmp_path, older, newer):
    for day, platforms, count in ((13, older, 500), (14, newer, 600)):
        rows = "".join(f"{platform},20260312,a,{count},20\n" for platform in platforms)
        put(tmp_path, f"r/x_202603{day}.csv", f"os,{HEAD}{rows}")
    assert "overlap =" in outcome(tmp_path)[12]
    assert outcome(tmp_path, 'overlap = "add"')[12] == 1100 * len(older)


def test_a_later_export_may_have_more_labels_and_other_costs_and_stamps(tmp_path):
    head = f"os,cost,exported,note,{HEAD}"
    put(tmp_path, "r/x_20260313.csv", head + "ios,1.5,2026-03-13 03:00,,20260312,a,500,20")
    rows = "ios,1.6,2026-03-14 03:00,,20260312,a,510,20\nweb,0.2,2026-03-14 03:00,,20260312,a,90,2"
    put(tmp_path, "r/x_20260314.csv", head + rows)
    assert outcome(tmp_path) == {12: 600}


@pytest.mark.parametrize("count", [1000, 3])
def test_equal_counts_that_are_round_or_small_show_nothing(tmp_path, count):
    write(tmp_path, {"ios.csv": {11: count, 12: count}, "web.csv": {11: count, 12: count}})
    assert ["overlap =" in problem for problem in outcome(tmp_path).values()] == [True, True]


def test_a_partition_that_runs_into_the_next_day_is_not_replaced(tmp_path):
    write(tmp_path, {"x_20260311.csv": {11: 600, 12: 500}, "x_20260312.csv": {12: 610, 13: 510}})
    assert "overlap =" in outcome(tmp_path)[12]
    assert outcome(tmp_path, 'overlap = "add"')[12] == 1110


@pytest.mark.parametrize(
    ("header", "marks"),
    [
        ("", ["0", "1", "2"]),
        ("id", ["51", "52", "53"]),
        ("loaded", ["2026-03-12 03:00", "2026-03-13 03:00", "2026-03-13 09:00"]),
        ("loaded", ["2026-03-11T23:51:02Z", "2026-03-12T23:51:40Z", "2026-03-12T23:58:07Z"]),
    ],
)
def test_a_row_number_or_a_time_of_loading_does_not_tell_rows_apart(tmp_path, header, marks):
    rows = [f"{mark},202603{day},a,500,20,\n" for mark, day in zip(marks, (11, 12, 12), strict=True)]
    put(tmp_path, "r/x.csv", f"{header},{HEAD.strip()},note\n" + "".join(rows))
    assert "rows 2 and 3" in outcome(tmp_path)[12]
    assert outcome(tmp_path, 'repeats = "drop"') == {11: 500, 12: 500}


def test_the_hour_that_a_row_covers_tells_it_apart(tmp_path):
    rows = [f"2026-03-12 0{hour}:00:00+08,20260312,a,250,9\n" for hour in (1, 2)]
    put(tmp_path, "r/x.csv", f"hour,{HEAD}" + "".join(rows))
    assert outcome(tmp_path) == {12: 500}

import pytest
from aucwatch.pipeline.common.errors import InputError
from aucwatch.pipeline.config import load_config
from aucwatch.pipeline.sources.reports.past_experiments import read_past_experiments

from tests.pipeline.sources.reading import cells, put, read, report


def table(columns, *rows):
    return f"time,model,{columns}\n" + "".join(f"202603{10 + n},a,{row}\n" for n, row in enumerate(rows))


def first_ctr(folder, text, more=""):
    put(folder, "r.csv", text)
    return next(iter(cells(read(folder, report(more=more)), "online", "rate").values()))[0]


@pytest.mark.parametrize(
    ("text", "rate"),
    [
        (table("ctr", "0.8", "1.1", "1.3"), 0.008),
        (table("impressions,clicks,ctr", "1000000,,0.12", "1000000,900,0.09"), 0.0012),
        (table("impressions,clicks,ctr", "1000000,,0.12", "1000000,90000,0.09"), 0.12),
        (table("ctr,cvr,ctcvr", "0.4,0.5,0.002"), 0.004),
        (table("ctr,cvr,ctcvr", "0.04,0.5,0.02"), 0.04),
        (table("impressions,ctr", f"7654321,{238815 / 7654321}"), 238815 / 7654321),
        (table("impressions,ctr", "10000,0.0312", "12345,0.0298"), 0.0312),
    ],
)
def test_the_data_may_settle_the_scale(tmp_path, text, rate):
    assert first_ctr(tmp_path, text) == pytest.approx(rate)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (table("ctr", "0.0312"), 0.0312),
        (table("impressions,ctr", "2000000,0.07", "1234567,0.11"), 0.07),
        (table("impressions,ctr", f"7654321,{100 * 9001 / 7654321}"), 100 * 9001 / 7654321),
        (table("ctr", "0.031", "0.032", "3.1"), 0.031),
        (table("ctr", "0.5", "0.6%"), 0.5),
        (table("ctr", "0.21", "1.5", "0.19"), 0.21),
        (table("ctr", "0.031", "3.2", "3.1"), 0.031),
        (table("impressions,ctr", "1250,0.12"), 0.12),
        (table("ctr,cvr", "0.2,12"), 0.2),
    ],
)
def test_otherwise_it_must_be_set(tmp_path, text, value):
    with pytest.raises(InputError, match=r"r\.csv, column 'ctr'.*percent = true"):
        first_ctr(tmp_path, text)
    assert first_ctr(tmp_path, text, "percent = true") == pytest.approx(value / 100)


def test_one_rate_in_percent_puts_the_others_in_doubt(tmp_path):
    with pytest.raises(InputError, match=r"'cvr'.*percent = true"):
        first_ctr(tmp_path, table("impressions,clicks,ctr,cvr", "10000,520,5.2,0.45"))


def test_conversions_may_be_fractional_so_rounded_ones_settle_nothing(tmp_path):
    with pytest.raises(InputError, match=r"'cvr'.*percent = true"):
        first_ctr(tmp_path, table("impressions,clicks,cvr", "9000,512,0.523"))


@pytest.mark.parametrize("telling", [table("ctr", "15.2"), table("impressions,clicks,ctr", "1000,50,0.05")])
def test_one_file_does_not_settle_anothers_scale(tmp_path, telling):
    put(tmp_path, "r/a.csv", telling)
    put(tmp_path, "r/b.csv", "time,model,ctr\n20260320,a,0.15")
    with pytest.raises(InputError, match=r"b\.csv, column 'ctr'.*percent = true"):
        read(tmp_path, report("r"))


def test_a_bare_error_beside_an_auc_in_percent_is_in_doubt(tmp_path):
    put(tmp_path, "r.csv", table("auc,auc_se", "75%,0.2"))
    with pytest.raises(InputError, match=r"'auc_se'.*percent = true"):
        read(tmp_path, report().replace("online", "offline"))


def past(folder, columns, rows, more=""):
    lines = "".join(f"feed,m{n},a,0.004,{row}\n" for n, row in enumerate(rows))
    put(folder, "ab.csv", f"business_line,model,baseline,auc_delta,{columns}\n{lines}")
    config = load_config(put(folder, "aucwatch.toml", f'[[past_experiments]]\npath = "ab.csv"\n{more}'))
    return read_past_experiments(config).iloc[0]


@pytest.mark.parametrize(
    ("columns", "rows", "expected"),
    [
        ("online_lift", ["0.02", "-0.01", "0.3"], {"online_lift": 0.02}),
        ("online_lift,online_lift_se", ["0.3,0.01"], {"online_lift": 0.3, "online_lift_se": 0.01}),
        (
            "online_lift,online_lift_se",
            ["0.3,0.2", "-1.4,0.3"],
            {"online_lift": 0.003, "online_lift_se": 0.002},
        ),
        ("online_lift,origin,counted,online_lift_low", ["1.4,found,True,0.9"], {"online_lift": 1.4}),
        ("online_lift,pr_auc_delta", ["2%,0.003"], {"pr_auc_delta": 0.003}),
        ("online_lift,relaimpr", ["2%,1.6"], {"relaimpr": 0.016}),
        ("online_lift,relaimpr", ["2%,0.016"], {"relaimpr": 0.016}),
    ],
)
def test_past_lifts_may_show_their_scale(tmp_path, columns, rows, expected):
    assert past(tmp_path, columns, rows)[list(expected)].to_dict() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("columns", "rows"),
    [("online_lift", ["0.4", "-0.2", "0.12"]), ("online_lift_se,online_lift", ["0.4,2%"])],
)
def test_past_lifts_that_do_not_must_have_it_set(tmp_path, columns, rows):
    name = columns.split(",")[0]
    with pytest.raises(InputError, match=f"'{name}'.*percent = true"):
        past(tmp_path, columns, rows)
    assert past(tmp_path, columns, rows, "percent = true")[name] == 0.004
    assert past(tmp_path, columns, rows, "percent = false")[name] == 0.4

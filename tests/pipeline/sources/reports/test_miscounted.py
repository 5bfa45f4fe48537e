import pytest
from aucwatch.pipeline.common.errors import InputError

from tests.pipeline.sources.reading import cells, put, read, report


def events(folder, role, header, values, event="conversion", more=""):
    """Each row has 20,000 impressions and 800 clicks."""
    rows = "".join(f'2026031{n},a,20000,800,"{value}"\n' for n, value in enumerate(values))
    put(folder, "r.csv", f"time,model,impressions,clicks,{header}\n{rows}")
    toml = f'[tasks.own]\nevent = "{event}"\n' + report(more=f'columns.{role} = "{header}"\n{more}')
    return [count for (count,) in cells(read(folder, toml), "online", "events", task="own").values()]


@pytest.mark.parametrize(
    ("role", "header", "values", "event", "sign"),
    [
        ("revenues", "gmv", [1234.5, 980.25], "revenue", "named like"),
        ("revenues", "c7", [123, 98], "revenue", "named like"),
        ("conversions", "gmv", [412, 380], "conversion", "named like"),
        ("conversions", "Conv. value", [41.2, 38], "conversion", "named like"),
        ("conversions", "成交金额(元)", [412, 380], "conversion", "named like"),
        ("conversions", "paidCents", [412, 380], "conversion", "named like"),
        ("conversions", "sales", [41.25, 38.1], "conversion", "fractions"),
        ("conversions", "c7", [2012.5, 1980.25], "conversion", "over 2 times .* as clicks"),
        ("conversions", "c7", [2012, 1980], "conversion", "over 2 times .* as clicks"),
        ("conversions", "conversions", [201250, 198025], "conversion", "over 10 times"),
        ("takings", "c7", [123.45, 98.1], "taking", "fractions"),
        ("takings", "c7", [123450, 98100], "taking", "over 2 times .* as impressions"),
        ("own", "eCPM", [4.2, 3.9], "taking", "named like"),
        ("own", "c7", [0.0617, 0.049], "revenue", "named like"),
        ("own", "c7", [617, 490], "taking", "over 2 times"),
        ("cvr", "gmv_per_click", [2.51, 2.47], "conversion", "named like"),
    ],
)
def test_what_looks_like_an_amount_is_refused_until_it_is_called_a_count(
    tmp_path, role, header, values, event, sign
):
    with pytest.raises(InputError, match=rf'{sign}.*\[outcomes\.NAME\].*not_amounts = "{event}"'):
        events(tmp_path, role, header, values, event)
    assert all(events(tmp_path, role, header, values, event, f'not_amounts = "{event}"\npercent = true'))


@pytest.mark.parametrize("role", ["conversions", "cvr"])
@pytest.mark.parametrize("value", ["$12.50", "12,50 €", "-12.5"])
def test_money_is_never_a_count(tmp_path, role, value):
    with pytest.raises(InputError, match=r"'c7'.*\[outcomes"):
        events(tmp_path, role, "c7", [value], more='not_amounts = "conversion"')


@pytest.mark.parametrize(
    ("header", "values", "event"),
    [
        ("Conversions", [41.37, 38.5], "conversion"),
        ("Conversions (by conv. time)", [941.37, 1038.5], "conversion"),
        ("c7", [41.37, 38.5], "conversion"),
        ("c7", [930, 2100, 700], "conversion"),
        ("All conv.", [2500, 2700], "conversion"),
        ("sales", [41, 38], "conversion"),
        ("revenue_orders", [41, 38], "conversion"),
        ("high value orders", [41, 38], "conversion"),
        ("成交笔数", [41, 38], "conversion"),
        ("c7", [41.37, 38.5], "purchase"),
        ("plays_over_30_sec", [4100, 3800], "long_play"),
        ("pageviews", [61000, 58000], "pageview"),
        ("num_revenue", [41, 38], "revenue"),
    ],
)
def test_real_counts_are_accepted(tmp_path, header, values, event):
    assert events(tmp_path, f"{event}s", header, values, event) == values


def test_late_conversions_of_a_quiet_day_are_no_amount(tmp_path):
    put(tmp_path, "r.csv", "time,model,clicks,conversions\n20260312,a,1,12.5")
    assert [*cells(read(tmp_path, report()), "online", "rate", task="cvr").values()] == [(12.5,)]

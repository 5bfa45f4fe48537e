from unittest.mock import ANY

import pandas as pd
import pytest
from aucwatch.pipeline.common.errors import InputError

from tests.pipeline.sources.reading import cells, put, read, report
from tests.site import LOG, REPORT, Site, day, log_rows, report_rows

KEY = ("2026-03-12", "feed", "a")
HEAD = "time,model,impressions,revenue\n"


def days_of(folder, files, more="", outcome=""):
    for name, text in (files if isinstance(files, dict) else {"r.csv": files}).items():
        put(folder, name, text)
    return read(folder, f"[outcomes.revenue]\n{outcome}\n" + report("*.csv", more))


def revenue(folder, files, fields="events", **settings):
    return cells(days_of(folder, files, **settings), "online", *fields.split(), task="revenue")


@pytest.mark.parametrize(
    ("written", "amount"),
    [
        ("$1,234.50", 1234.5),
        ("1.234,50 €", 1234.5),
        ("1\u202f234,50\u00a0€", 1234.5),
        ("￥12", 12),
        ("¥1,234", 1234),
        ("1.234 €", 1234),
        ("Rp1.234.000", 1234000),
        ("R$ 12,5", 12.5),
        ("USD 12", 12),
        ("12.5元", 12.5),
        ("12,- €", 12),
        ("(12.00)", -12),
        ("($1,200.00)", -1200),
        ("$ (12.00)", -12),
        ("-$12", -12),
        ("12.00-", -12),
        ("$ -", 0),
        ("12:30:05", 45005),
        ("0.42", 0.42),
        ("42", 42),
        ("12.345", 12.345),
    ],
)
def test_an_amount_is_read_as_it_is_exported(tmp_path, written, amount):
    fields = "is_amount events trials impressions rate rate_se reason"
    found = revenue(tmp_path, f'{HEAD}20260312,a,20000,"{written}"\n', fields, more="percent = true")
    assert found == {KEY: (True, amount, 20000, 20000, amount / 20000, None, None)}


@pytest.mark.parametrize(
    ("written", "message"),
    [("1,234", "decimal ="), ("$1.234", "decimal ="), ("1.2K", "not a number"), ("4%", "percentages")],
)
def test_an_amount_in_doubt_is_refused(tmp_path, written, message):
    with pytest.raises(InputError, match=f"'revenue'.*{message}"):
        revenue(tmp_path, f'{HEAD}20260312,a,20000,"{written}"\n')


def test_thousands_beside_hundreds_are_not_taken_for_decimals(tmp_path):
    with pytest.raises(InputError, match="decimal ="):
        revenue(tmp_path, f"{HEAD}20260312,a,20000,1.234\n20260312,b,20000,987\n")


def test_the_source_names_the_column_before_the_outcome_does(tmp_path):
    text = "time,model,impressions,revenue,gmv,paid\n20260312,a,100,1,2,3"
    assert revenue(tmp_path, text, outcome='column = "gmv"') == {KEY: (2,)}
    assert revenue(tmp_path, text, outcome='column = "gmv"', more='columns.revenue = "paid"') == {KEY: (3,)}
    with pytest.raises(InputError, match=r"no column 'payed'.*columns\.revenue"):
        revenue(tmp_path, "time,model,impressions,clicks\n20260312,a,9,1", more='columns.revenue = "payed"')


def test_amounts_add_up_over_hours_and_platforms(tmp_path):
    rows = [
        "01:00,a,ios,100,5,$2.50",
        "01:00,a,web,300,9,",
        "02:00,a,ios,600,9,$9.00",
        "02:00,a,web,0,0,($1.50)",
    ]
    text = "time,model,os,impressions,clicks,revenue\n" + "".join(f"2026-03-12 {row}\n" for row in rows)
    assert revenue(tmp_path, text, "events rate") == {KEY: (10, 0.01)}


@pytest.mark.parametrize("total", ["Total", "All", "", "Alle Plattformen"])
def test_a_total_is_skipped_though_its_parts_were_rounded(tmp_path, total):
    parts = {12: (907, 311, 0.33, 0.34, 0.66), 13: (803, 422, 1.21, 0.57, 1.79)}
    text = "time,model,os,impressions,revenue\n" + "".join(
        f"202603{day},a,ios,{ios},{first}\n202603{day},a,web,{web},{second}\n"
        f"202603{day},a,{total},{ios + web},{both}\n"
        for day, (ios, web, first, second, both) in parts.items()
    )
    assert revenue(tmp_path, text, "events trials")[KEY] == pytest.approx((0.67, 1218))


@pytest.mark.parametrize("amounts", [(0.33, 0.34, 0.66), (33, 34, 66), (-0.5, 0.2, -0.31)])
def test_without_counts_a_total_is_known_by_its_amount(tmp_path, amounts):
    text = "time,model,os,revenue\n20260312,a,ios,{}\n20260312,a,web,{}\n20260312,a,,{}\n".format(*amounts)
    events, rate, reason = revenue(tmp_path, text, "events rate reason")[KEY]
    assert (events, rate) == (pytest.approx(sum(amounts[:2])), None)
    assert "without its impressions" in reason


def test_an_amount_that_only_the_total_gives_is_not_zero_for_its_parts(tmp_path):
    text = f"{HEAD}20260312,a,907,\n20260312,b,311,\n20260312,,1218,55.20\n"
    assert revenue(tmp_path, text) == {}


def test_a_file_that_lacks_the_amount_does_not_make_it_zero(tmp_path):
    files = {
        "ios.csv": "time,model,impressions,clicks,gmv\n20260312,a,700,7,30\n20260313,a,700,7,14",
        "web.csv": "time,model,impressions,clicks\n20260311,a,300,3\n20260312,a,300,3",
    }
    found = revenue(tmp_path, files, "events rate reason", more='overlap = "add"\ncolumns.revenue = "gmv"')
    assert found == {
        KEY: (None, None, ANY),
        ("2026-03-13", "feed", "a"): (14, 0.02, None),
    }
    assert "files lack this amount" in found[KEY][2]


def test_a_broken_formula_is_no_blank(tmp_path):
    text = "time,model,os,impressions,revenue\n20260312,a,ios,700,30\n20260312,a,web,300,#REF!"
    assert revenue(tmp_path, text, "events rate") == {KEY: (None, None)}


@pytest.mark.parametrize("more", ["", 'overlap = "add"', 'overlap = "latest"'])
def test_one_file_may_give_clicks_and_another_revenue(tmp_path, more):
    files = {
        "c.csv": "time,model,impressions,clicks\n20260312,a,1000,50",
        "r.csv": f"{HEAD}20260312,a,1000,20",
    }
    (results,) = days_of(tmp_path, files, more)
    assert [(row["task"], row["trials"], row["rate"]) for row in results.online] == [
        ("ctr", 1000, 0.05),
        ("revenue", 1000, 0.02),
    ]


def test_a_later_export_restates_an_amount(tmp_path):
    files = {"r_0313.csv": f"{HEAD}20260312,a,1003,20", "r_0314.csv": f"{HEAD}20260312,a,1003,18.5"}
    assert revenue(tmp_path, files) == {KEY: (18.5,)}


def test_other_amounts_of_the_same_impressions_are_not_taken_for_a_correction(tmp_path):
    (results,) = days_of(
        tmp_path, {"ads.csv": f"{HEAD}20260312,a,1003,2", "shop.csv": f"{HEAD}20260312,a,1003,90"}
    )
    assert not results.online
    assert "overlap =" in results.problems[0]


def test_a_row_that_is_written_twice_is_not_paid_twice(tmp_path):
    text = f"{HEAD}20260312,a,1003,20\n20260312,a,1003,21\n"
    assert "repeats =" in days_of(tmp_path, text)[0].problems[0]
    assert revenue(tmp_path, text, more='repeats = "drop"') == {KEY: (21,)}


def test_currencies_are_not_added_to_each_other(tmp_path):
    text = "time,model,land,impressions,clicks,revenue\n20260312,a,us,90,3,$2\n20260312,a,de,70,2,{}\n"
    assert revenue(tmp_path, text.format("3 USD")) == {KEY: (5,)}
    (results,) = days_of(tmp_path, text.format("3 €"))
    assert [row["task"] for row in results.online] == ["ctr"]
    assert "several currencies" in results.problems[0]


def test_one_source_may_give_clicks_and_another_revenue(tmp_path):
    site = Site(tmp_path, f'[outcomes.revenue]\n{REPORT}\n[[online]]\nname = "sales"\npath = "sales.csv"')
    site.write("report.csv", report_rows([1, 2]))
    sales = report_rows([1, 2]).drop(columns=["clicks", "conversions"])
    site.write("sales.csv", sales.assign(revenue=["$1,250.00", "$900.00"]))
    site.command("run")
    shown = pd.DataFrame(site.show("online")).sort_values("day")
    assert shown[["ctr", "revenue", "revenue_per_impression"]].to_numpy().tolist() == [
        [0.05, 1250, 0.125],
        [0.05, 900, 0.09],
    ]


def test_a_day_that_is_yet_to_be_filled_in_leaves_the_logs_amounts(tmp_path, store_url):
    site = Site(tmp_path, f"[outcomes.revenue]\n{LOG}{REPORT}", store_url)
    for number in (1, 2):
        site.write(f"logs/{day(number)}.csv", log_rows(number, models=["dnn"]).assign(revenue=0.5))
    site.write("report.csv", report_rows([1, 2, 3]).assign(revenue=[5100, None, None]))
    site.run(today=9)
    assert site.by_day("events", "revenue") == {1: 5100, 2: 600, 3: 0}


def test_a_column_of_currencies_is_heeded_unless_the_amount_is_converted(tmp_path):
    text = "time,model,currency,impressions,{}\n20260312,a,USD,90,12.5\n20260312,a,JPY,70,1800\n"
    assert "several currencies" in days_of(tmp_path, text.format("revenue"))[0].problems[0]
    assert revenue(tmp_path, text.format("revenue_usd"), outcome='column = "revenue_usd"') == {KEY: (1812.5,)}


def test_an_average_is_not_taken_for_the_days_sum(tmp_path):
    def found(name):
        return revenue(
            tmp_path, f"time,model,impressions,{name}\n20260312,a,90,12.5\n", outcome=f'column = "{name}"'
        )

    for name in ("eCPM (USD)", "avg_watch_time", "revenue_per_impression"):
        with pytest.raises(InputError, match="named like an average"):
            found(name)
    assert found("cpc_revenue") == found("revenue_per_day") == {KEY: (12.5,)}

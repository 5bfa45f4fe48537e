"""`init`, then `run`, on simulated files laid out as other tools write them. scikit-learn gives the AUC."""

import tomllib
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.metrics import roc_auc_score

from tests.command import aucwatch, show
from tests.pipeline.sources.reading import impressions, put

ROWS = impressions(600, days=3)
TIME, Y, P = ROWS["time"].dt.tz_localize(None), ROWS["click"], ROWS["pctr"].clip(0.001, 0.999)
USER, HARD, LOGIT = ROWS["user"] % 1000, (P > 0.5).astype(int), np.log(P / (1 - P))
NOISE = pd.Series(np.random.default_rng(1).random(len(ROWS)).round(3))
OTHER = (0.7 * P + 0.3 * NOISE).round(4)
FLAG = (NOISE > 0.5).astype(int)
EPOCH = (TIME - pd.Timestamp(0)) // pd.Timedelta("1s")


def init(folder, content, name="log.csv"):
    config = folder / "aucwatch.toml"
    content = pd.DataFrame(content) if isinstance(content, dict) else content
    aucwatch("init", put(folder, name, content), "--timezone", "UTC", config=config)
    return config


def source_in(config):
    written = tomllib.loads(config.read_text())
    (source,) = [*written.get("offline", ()), *written.get("online", ())]
    return source


def assert_aucs(config, task="ctr", **models):
    aucwatch("run", config=config)
    stored = {(row["day"], row["model"], row["task"]): row["auc"] for row in show("offline", config=config)}
    assert stored == {
        (str(day), model, task): pytest.approx(roc_auc_score(Y[rows.index], scores[rows.index]), abs=1e-9)
        for day, rows in TIME.groupby(TIME.dt.date)
        for model, scores in (models or {"main": P}).items()
    }


def vectors(*columns):
    kind = pa.struct(
        {
            "type": pa.int8(),
            "size": pa.int32(),
            "indices": pa.list_(pa.int32()),
            "values": pa.list_(pa.float64()),
        }
    )
    return pa.array([{"type": 1, "values": list(row)} for row in zip(*columns, strict=True)], kind)


WORDS = {0: "skip", 1: "click"}
PREDICTIONS = {
    "scikit-learn": {"y_true": Y, "y_pred": HARD, "y_prob": P},
    "both classes": {"y_test": Y, "y_pred": HARD, "proba_1": P, "proba_0": 1 - P},
    "classes as headers": {"actual": Y, "predicted": HARD, "0": 1 - P, "1": P},
    "scores called y_pred": {"y_true": Y, "y_pred": P},
    "with a margin": {"label": Y, "decision_function": LOGIT, "prediction": HARD, "predict_proba": P},
    "only a margin": {"label": Y, "discount": NOISE, "pred": HARD * 2 - 1, "margin": LOGIT},
    "Azure ML": {"Label": Y, "Scored Labels": HARD, "Scored Probabilities": P},
    "Spanish": {"clase": Y, "prediccion": HARD, "probabilidad": P},
    "H2O": {"click": Y, "predict": HARD, "p0": 1 - P, "p1": P},
    "H2O, words": {"act": Y.map(WORDS), "predict": HARD.map(WORDS), "click": P, "skip": 1 - P},
    "H2O, booleans": {"click": Y == 1, "predict": HARD == 1, "False": 1 - P, "True": P},
    "tidymodels": {"truth": Y, ".pred_class": HARD, ".pred_no": 1 - P, ".pred_yes": P},
    "pair with no class names": {"click": Y, "prob_a": P, "prob_b": 1 - P},
    "pair of words": {"click": Y, "p_no_click": 1 - P, "p_click": P},
    "Spark's CSV": {"label": Y, "probability": [f"[{1 - p},{p}]" for p in P], "prediction": HARD * 1.0},
    "RecBole": {"user_id:token": USER, "item_id:token": ROWS.index, "label:float": Y, "score:float": P},
    "Hive": {"t.user_id": USER, "t.is_click": Y, "t.pred_label": HARD, "t.pctr": P},
    "predicted class called label": {"Label": HARD, "Score": P, "target": Y},
    "features": {"clicks": USER, "credit_score": USER, "ctr": NOISE, "vip": FLAG, "label": Y, "prob": P},
    "unknown label": {"is_weekend": FLAG, "engaged": Y, "pred_class": HARD, "pred_score": P},
    "unknown names": {"rabatt": NOISE, "neukunde": FLAG, "geklickt": Y, "klasse": HARD, "wert": P},
    "whole scores": {"click": Y, "discount": NOISE, "score": (P * 10_000).round().astype(int)},
}  # fmt: skip


@pytest.mark.parametrize("layout", PREDICTIONS)
def test_the_score_is_the_positive_classs_probability(tmp_path, layout):
    time = {"RecBole": {"timestamp:float": EPOCH * 1.0}, "Hive": {"t.log_time": TIME}}.get(
        layout, {"ts": TIME}
    )
    config = init(tmp_path, time | PREDICTIONS[layout])
    assert_aucs(config)
    assert ("user" in source_in(config)["columns"]) == (layout in ("RecBole", "Hive"))


def test_spark_ml_predictions(tmp_path):
    columns = {"ts": TIME, "features": vectors(NOISE, OTHER, P), "label": Y * 1.0}
    columns |= {
        "rawPrediction": vectors(-LOGIT, LOGIT),
        "probability": vectors(1 - P, P),
        "prediction": HARD * 1.0,
    }
    assert_aucs(init(tmp_path, pa.table(columns), "part-00000.parquet"))


def test_a_model_that_is_worse_than_chance_is_not_turned_round(tmp_path):
    config = init(tmp_path, {"ts": TIME, "click": Y, "p0": P, "p1": 1 - P})
    assert "positives have the lower p1" in config.read_text()
    assert_aucs(config, main=1 - P)


@pytest.mark.parametrize(
    "columns",
    [
        {"xgb_pred": HARD, "xgb_p0": 1 - P, "xgb_p1": P, "lr_p0": 1 - OTHER, "lr_p1": OTHER},
        {"t.score_xgb": P, "t.score_lr": OTHER},
        {"xgb": P, "lr": OTHER, "discount": NOISE},
    ],
)
def test_several_models(tmp_path, columns):
    assert_aucs(init(tmp_path, {"ts": TIME, "click": Y} | columns), xgb=P, lr=OTHER)


def test_a_conversion_model_without_clicks(tmp_path):
    assert_aucs(init(tmp_path, {"ts": TIME, "is_buy": Y, "pcvr": P}), task="ctcvr")


@pytest.mark.parametrize(
    ("columns", "why"),
    [
        ({"prediction": HARD, "discount": NOISE}, "holds a predicted class"),
        ({"predict": HARD, "p0": 1 - P}, "negative class's probability"),
        ({"prediction_label": HARD, "prediction_score": np.maximum(P, 1 - P)}, "whichever class"),
    ],
)
def test_predictions_that_give_no_auc_are_left_for_the_user(tmp_path, columns, why):
    config = init(tmp_path, {"ts": TIME, "click": Y} | columns)
    assert why in " ".join(config.read_text().replace("#", "").split())
    assert "`scores`" in aucwatch("run", config=config, status=1).stderr
    assert show("offline", config=config) == []


def test_labels_in_a_file_of_their_own(tmp_path):
    put(
        tmp_path,
        "in/truth.csv",
        pd.DataFrame({"b.request_id": ROWS["request_id"], "b.label": Y, "b.ts": TIME}),
    )
    put(
        tmp_path,
        "in/scored.csv",
        pd.DataFrame({"a.request_id": ROWS["request_id"], "a.ts": TIME, "a.score": P}),
    )
    config = tmp_path / "aucwatch.toml"
    assert "warning" not in aucwatch("init", tmp_path / "in", "--timezone", "UTC", config=config).stderr
    assert_aucs(config)


TIMES = {
    "Zeitpunkt": TIME.dt.strftime("%d.%m.%Y %H:%M"),
    "발생시각": TIME,
    "horodatage": EPOCH * 1000,
    "giorno_evento": TIME.dt.strftime("%Y%m%d"),
    "when": TIME.dt.strftime("%d/%m/%Y %H:%M"),
    "hour": TIME.dt.strftime("%y%m%d%H"),
    "quando": TIME.dt.strftime("%d/%b/%Y:%H:%M:%S +0000"),
    "slot": TIME.dt.strftime("%Y-%m-%d_%H"),
}


@pytest.mark.parametrize("name", TIMES)
def test_a_logs_time_is_found_among_ids_and_other_dates(tmp_path, name):
    others = {
        "order_id": EPOCH - 10**6,
        "account": (NOISE * 10**9).astype(int) + 10**9,
        "geburtstag": pd.Timestamp("1980-01-01") + pd.to_timedelta(USER * 9, "D"),
        "click_time": (TIME + pd.Timedelta("9h")).where((Y == 1) & (FLAG == 1)),
        "day": TIME.dt.day_of_week,
    }
    assert_aucs(init(tmp_path, others | {name: TIMES[name], "click": Y, "pctr": P}))


def report(header, days, separator=","):
    rows = [[day, name, 1200 + 10 * n, 30 + n] for n, day in enumerate(days) for name in ("alpha", "beta")]
    return "\n".join(separator.join(map(str, row)) for row in [header.split(), *rows]) + "\n"


def assert_counts(config, first=date(2026, 3, 13)):
    aucwatch("run", config=config)
    stored = [
        (row["day"], row["model"], row["impressions"], row["clicks"]) for row in show("online", config=config)
    ]
    assert sorted(stored) == [
        (str(first.replace(day=first.day + n)), name, 1200 + 10 * n, 30 + n)
        for n in range(2)
        for name in ("alpha", "beta")
    ]


@pytest.mark.parametrize(
    ("header", "days"),
    [
        ("GregorianDate AdGroup Impressions Clicks", ["3/13/2026", "3/14/2026"]),
        ("Période Groupe Impressions Clics", ["13/03/2026", "14/03/2026"]),
        ("Päivä Ryhmä Näyttökerrat Klikkaukset", ["13.3.2026", "14.3.2026"]),
        ("วันที่ กลุ่ม การแสดงผล คลิก", ["2026-03-13", "2026-03-14"]),
        ("集計期間 配信名 表示回数 クリック数", ["2026年3月13日", "2026年3月14日"]),
        ("r.bizday r.arm r.pv r.clk", ["20260313", "20260314"]),
        ("Period Name Impressions Clicks", ["46094", "46095"]),
        ("Period Name Impressions Clicks", ["13 Mar 2026", "14 Mar 2026"]),
    ],
)
def test_a_reports_date_is_found_in_any_language(tmp_path, header, days):
    assert_counts(init(tmp_path, report(header, days), "r.csv"))


def test_a_reports_own_dates_win_over_the_day_of_its_export(tmp_path):
    text = report("Zeitraum Name Impressions Clicks", ["2026-03-13", "2026-03-14"]) + "Total,,4820,122\n"
    assert_counts(init(tmp_path, text, "export_2026-03-20.csv"))


def test_a_report_with_a_total_that_is_wider_than_its_header(tmp_path):
    text = report("Giorni Name Impressions Clicks", ["20260313", "20260314"])
    assert_counts(init(tmp_path, text.replace("\n", "\n,,4820,122,Totale\n", 1), "r.csv"))


def test_a_reports_model_is_told_from_its_other_text(tmp_path):
    lines = report("Day CampaignName Impressions Clicks", ["2026-03-13", "2026-03-14"]).splitlines()
    assert_counts(init(tmp_path, "Status," + "\nActive,".join(lines) + "\n", "r.csv"))


def test_days_that_follow_each_other_settle_the_date_order(tmp_path):
    config = init(tmp_path, report("Day Name Impressions Clicks", ["03/04/2026", "03/05/2026"]), "r.csv")
    assert "CHECK: with this, Day runs from 2026-03-04 to 2026-03-05" in config.read_text()
    assert_counts(config, date(2026, 3, 4))


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        (report("Period Name Impressions Clicks", ["03/04/2026"]), ["date_order"]),
        (
            report("Period Name Impressions Clicks", ["01/01/2026", "02/01/2026", "03/01/2026"]),
            ["date_order"],
        ),
        ("hour,click,pctr\n14102100,0,0.25\n14102101,1,0.75\n", ["time_format"]),
        ("Period,model,impressions,ctr\n03/04/2026,a,1000,0.4\n", ["date_order", "percent"]),
    ],
)
def test_a_pure_guess_is_commented_out_and_the_run_asks(tmp_path, text, settings):
    config = init(tmp_path, text)
    assert all(f"\n# {setting} = " in config.read_text() for setting in settings)
    assert settings[0] in aucwatch("run", config=config, status=1).stderr
    for setting in settings:
        config.write_text(config.read_text().replace(f"\n# {setting} = ", f"\n{setting} = "))
    aucwatch("run", config=config)


@pytest.mark.parametrize(
    "text",
    [
        report("Okres Nazwa Impressions Clicks", ["13 brumaire 2026", "14 brumaire 2026"]),
        "Jahr,Monat,Tag,model,impressions,clicks\n2026,3,13,a,100,4\n2026,3,14,a,100,5\n",
    ],
)
def test_dates_that_cannot_be_read_are_not_replaced_by_an_invented_one(tmp_path, text):
    config = init(tmp_path, text)
    assert "time" not in source_in(config)["values"]
    aucwatch("run", config=config, status=1)
    assert show("online", config=config) == []


def test_a_file_with_no_dates_gets_one_that_is_marked(tmp_path):
    config = init(tmp_path, {"": ROWS.index, "phone": EPOCH, "y_true": Y, "y_score": P})
    assert "CHECK: no column or path gives a date" in config.read_text()
    aucwatch("run", config=config)
    assert [row["auc"] for row in show("offline", config=config)] == [pytest.approx(roc_auc_score(Y, P))]


def test_a_table_that_only_looks_like_a_report_yields_to_a_real_one(tmp_path):
    put(tmp_path, "in/stock.csv", report("day shop stocked sold", ["2026-03-13", "2026-03-14"]))
    put(tmp_path, "in/daily.csv", report("day model impressions clicks", ["2026-03-13", "2026-03-14"]))
    aucwatch("init", tmp_path / "in", config=(config := tmp_path / "aucwatch.toml"))
    assert source_in(config)["path"] == "in/daily.csv"
    assert "Not used: in/stock.csv" in config.read_text()


@pytest.mark.parametrize("nested", [False, True])
def test_a_row_per_request(tmp_path, nested):
    rows = pd.DataFrame(
        {"day": TIME.dt.date, "request": ROWS.index // 7, "click": Y, "pred": HARD, "prob": P}
    )
    requests = [
        {"ts": str(day), "history": [1, 2, 3]}
        | ({"items": items.iloc[:, 2:].to_dict("records")} if nested else items.iloc[:, 2:].to_dict("list"))
        for (day, _), items in rows.groupby(["day", "request"])
    ]
    assert_aucs(init(tmp_path, pa.Table.from_pylist(requests), "log.parquet"))


def test_a_file_with_no_header_keeps_its_first_row_and_lends_no_cell_to_the_config(tmp_path):
    rows = pd.DataFrame({"ts": TIME, "user": ROWS["user"], "click": Y, "pctr": P})
    config = init(tmp_path, rows.to_csv(index=False, header=False, sep="\t"), "000000_0")
    assert str(ROWS["user"][0]) not in config.read_text()
    assert_aucs(config)


@pytest.mark.parametrize(
    ("header", "encoding"),
    [
        ("日付 モデル 表示回数 クリック数", "cp932"),
        ("日期 模型 曝光 點擊", "big5"),
        ("Дата Модель Показы Клики", "cp1251"),
    ],
)
def test_a_report_in_a_legacy_encoding(tmp_path, header, encoding):
    assert_counts(init(tmp_path, report(header, ["2026-03-13", "2026-03-14"]).encode(encoding), "r.csv"))


def test_names_in_an_encoding_that_cannot_be_told_are_not_guessed(tmp_path):
    config = init(tmp_path, "date,model,impressions,clicks\n2026-03-13,推荐,100,4\n".encode("gbk"))
    assert "encoding" in aucwatch("run", config=config, status=1).stderr
    config.write_text(config.read_text().replace("\n# encoding = ", "\nencoding = "))
    aucwatch("run", config=config)
    assert [row["model"] for row in show("online", config=config)] == ["推荐"]


def test_a_duration_named_time_does_not_displace_the_date(tmp_path):
    columns = {"time": 19000 + USER * 2, "dt": TIME.dt.date, "label": Y, "score": P}
    assert_aucs(init(tmp_path, columns))


@pytest.mark.parametrize("shown", ["show_pv", "served"])
def test_a_count_of_people_is_not_taken_for_clicks(tmp_path, shown):
    counts = {"show_uv": [400, 410], shown: [1000, 1100], "click_uv": [30, 31], "taps": [50, 52]}
    columns = source_in(init(tmp_path, {"dt": ["2026-03-13", "2026-03-14"]} | counts))["columns"]
    assert (columns["impressions"], columns["clicks"]) == (shown, "taps")

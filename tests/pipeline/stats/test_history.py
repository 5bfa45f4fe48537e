from datetime import date

import numpy as np
import pandas as pd
from aucwatch.pipeline.stats.history import line_histories

from tests.pipeline.tracking.frames import daily, offline, online

NAN = np.nan


def test_a_source_reads_the_same_by_model_and_as_a_grid():
    scored = pd.concat([offline("dnn", [3, 1], [0.73, 0.71]), offline("din", [2], 0.8)])
    counted = online("old", [0], 0.05, source="report", served=False)
    (line,) = line_histories(scored, counted, last=date(2026, 3, 5))
    (source,), (report,) = line.offline, line.online

    assert (line.models, line.start, line.days) == (["din", "dnn", "old"], date(2026, 3, 1), 5)
    assert source.of("dnn")["auc"].tolist() == [0.71, 0.73]
    assert len(source.of("old")) == 0
    np.testing.assert_equal(
        source["auc"], [[NAN, NAN, 0.8, NAN, NAN], [NAN, 0.71, NAN, 0.73, NAN], [NAN] * 5]
    )
    assert (source.present == np.isfinite(source["auc"])).all()
    assert np.isnan(source["a_metric_that_is_not_stored"]).all()
    assert (report.basis, report["rate"][2, 0]) == ("report", 0.05)


def test_a_pair_is_found_whichever_model_it_names_first():
    scored = pd.concat([offline("dnn", 3, 0.7), offline("din", 3, 0.71)])
    pairs = pd.concat(
        [
            daily("din", [0], other="dnn", source="replay", auc_delta_se=0.001),
            daily("dnn", [2], other="din", source="replay", auc_delta_se=0.003),
        ]
    )
    (line,) = line_histories(scored, pd.DataFrame(), pairs)
    (source,) = line.offline
    np.testing.assert_equal(source.paired_se("auc", 1, 0), [0.001, NAN, 0.003])
    assert [(sign, rows.last("model")) for sign, rows in source.paired("dnn", "din")] == [
        (1, "dnn"),
        (-1, "din"),
    ]

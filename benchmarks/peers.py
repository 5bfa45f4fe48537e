"""What a competent user would write instead of aucwatch: `python -m benchmarks.peers NAME FILE`.

Each prints AUC, and GAUC where it has one, by business line and model. These are fixed, so that ratios
stay comparable: tune aucwatch, not them.
"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

KEYS = ["business_line", "model"]
Results = list[dict[str, object]]


def scikit_learn(path: str) -> Results:
    import pandas as pd
    from sklearn.metrics import roc_auc_score

    log = pd.read_parquet(path, columns=[*KEYS, "click", "pctr"], read_dictionary=KEYS)
    return [
        {"business_line": line, "model": model, "auc": roc_auc_score(rows.click, rows.pctr)}
        for (line, model), rows in log.groupby(KEYS, observed=True)
    ]


def scors(path: str) -> Results:
    import polars as pl
    from scors import roc_auc

    log = pl.scan_parquet(path).select(
        pl.col(KEYS).cast(pl.Categorical), pl.col("click").cast(pl.UInt8), "pctr"
    )
    groups = log.collect(engine="streaming").partition_by(KEYS, as_dict=True, include_key=False)
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        aucs = pool.map(
            lambda rows: roc_auc(rows["click"].to_numpy(), rows["pctr"].to_numpy()), groups.values()
        )
    return [
        {"business_line": line, "model": model, "auc": auc}
        for (line, model), auc in zip(groups, aucs, strict=True)
    ]


def polars(path: str) -> Results:
    import polars as pl

    log = pl.scan_parquet(path).select(pl.col(KEYS).cast(pl.Categorical), "user", "click", "pctr")

    def mann_whitney(keys: list[str]) -> pl.LazyFrame:
        return (
            log.with_columns(rank=pl.col("pctr").rank().over(keys))
            .group_by(keys)
            .agg(
                n=pl.len().cast(pl.Float64),
                m=pl.col("click").sum().cast(pl.Float64),
                ranks=(pl.col("rank") * pl.col("click")).sum(),
            )
            .filter(pl.col("m") > 0, pl.col("m") < pl.col("n"))
            .with_columns(
                auc=(pl.col("ranks") - pl.col("m") * (pl.col("m") + 1) / 2)
                / (pl.col("m") * (pl.col("n") - pl.col("m")))
            )
        )

    by_user = (
        mann_whitney([*KEYS, "user"])
        .group_by(KEYS)
        .agg(gauc=(pl.col("auc") * pl.col("n")).sum() / pl.col("n").sum())
    )
    return mann_whitney(KEYS).join(by_user, on=KEYS).select(*KEYS, "auc", "gauc").collect().to_dicts()


def duckdb(path: str) -> Results:
    import duckdb

    def areas(keys: str) -> str:
        return f"""
            select {keys}, sum(pos + neg) as n, sum(pos * (below - neg / 2)) / (sum(pos) * sum(neg)) as auc
            from (select *, sum(neg) over (
                      partition by {keys} order by pctr rows unbounded preceding) as below
                  from (select {keys}, pctr, sum(click) as pos, sum(1 - click) as neg
                        from read_parquet($path) group by all))
            group by all having sum(pos) > 0 and sum(neg) > 0"""

    query = f"""
        select business_line, model, auc, gauc from ({areas("business_line, model")})
        join (select business_line, model, sum(auc * n) / sum(n) as gauc
              from ({areas("business_line, model, user")}) group by all) using (business_line, model)"""
    duckdb.execute("set enable_progress_bar = false")
    rows = duckdb.execute(query, {"path": path}).fetchall()
    return [dict(zip([*KEYS, "auc", "gauc"], row, strict=True)) for row in rows]


PEERS = {
    "pandas + scikit-learn": scikit_learn,
    "polars + scors": scors,
    "DuckDB SQL": duckdb,
    "polars expressions": polars,
}

if __name__ == "__main__":
    print(json.dumps(PEERS[sys.argv[1]](sys.argv[2])))

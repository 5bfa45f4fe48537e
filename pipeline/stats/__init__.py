"""The statistics that metrics, tracking and alerts share.

- `history`: a business line's stored results, by model and day.
- `noise`: how much a daily series moves when nothing has changed.
- `daily_differences` and `mean_difference`: one model against its baseline.
- `amounts`: the same for an amount, such as revenue.
- `experiments` and `source_choice`: which baseline that is, and which source to read.

Tracking looks back over whole experiments. An alert must fire on the same day in a backfill as in daily runs,
so it may use no later data. Where that calls for two estimators, they stand side by side.
"""

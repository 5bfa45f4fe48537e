"""The steps of the daily job. `plan.py` decides what becomes of each day, and `ingest.py` does it."""

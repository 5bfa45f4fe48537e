"""Bringing each source's days into the store. `plan.py` decides; `ingest.py` reads and saves."""

from .context import Job, Progress, RunResult, SourceOutcome, Stopped, describe_days, describe_failure

__all__ = ["Job", "Progress", "RunResult", "SourceOutcome", "Stopped", "describe_days", "describe_failure"]

"""Simulated logs with known stories in them, for `aucwatch demo`."""

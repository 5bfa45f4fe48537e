"""Logs with a row per impression -> checked batches."""

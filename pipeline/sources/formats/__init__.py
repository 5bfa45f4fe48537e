"""One file's bytes -> raw Arrow batches."""

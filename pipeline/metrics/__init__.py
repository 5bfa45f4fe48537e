"""A day's results: computed exactly from logs (`from_logs`), or as reports state them (`from_reports`)."""

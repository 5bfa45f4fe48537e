"""Charts, as pure functions from data to plain dicts, which skip Plotly's slow validation."""

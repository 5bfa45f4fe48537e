"""Charts, as pure functions from data to plain figure dicts, which skip Plotly's slow validation."""

"""Daily figures in, alerts and their diagnosis out."""

"""What every layer shares: errors, limits, the batch schema and the list of metrics."""

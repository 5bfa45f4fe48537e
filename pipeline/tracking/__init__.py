"""Daily figures in; lifts, verdicts and forecasts out. Nothing here reads or writes."""

"""Files and queries -> checked rows under standard names, or the rows of a report."""

"""Sorts and sums a day of scored rows in bounded memory, on threads or on Spark."""

"""Rows in, one day's exact figures out."""

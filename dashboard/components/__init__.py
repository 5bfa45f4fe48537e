"""The parts that pages are built from. They draw what they are given, or what a query returns."""

"""Labels that are kept in a log of their own."""

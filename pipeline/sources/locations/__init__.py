"""Where rows are kept: files, object stores, SQL databases and Spark."""

"""A file per page. Its `render(context)` gives its components, and its `DOWNLOADS` read its tables."""

"""A file per page. Each has `render(context)`, which gives the page's components."""

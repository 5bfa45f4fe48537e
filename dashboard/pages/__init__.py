"""A file per page. Each has `render(visit)`, which gives the page's components."""

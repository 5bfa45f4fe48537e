"""Raw columns -> checked times, names, labels, ids and numbers."""

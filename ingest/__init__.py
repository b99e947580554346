"""A folder of documents becomes searchable passages. Nothing here imports `desk`."""

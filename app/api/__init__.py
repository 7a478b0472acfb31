"""One module per command: the Python function and its result. Nothing here prints."""

"""One module per command: its options, its printing and its exit code."""

"""*Landing*: getting parsed records into the lake, each exactly once."""

"""Bytes of one format to Arrow. Readers know nothing of files or of the lake."""

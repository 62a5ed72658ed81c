"""The time for which a source's history is known. Times are epoch milliseconds throughout."""

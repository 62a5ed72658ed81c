"""The Parquet lake: its layout, commits to it, and queries on it."""

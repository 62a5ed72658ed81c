"""From files and live servers to the lake, each record exactly once."""

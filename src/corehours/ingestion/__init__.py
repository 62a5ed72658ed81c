"""From files and schedds to the lake, each record exactly once."""

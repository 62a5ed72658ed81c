"""The commands. Each parses its arguments, calls its function of the API, and prints the result."""

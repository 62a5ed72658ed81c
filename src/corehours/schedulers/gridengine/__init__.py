"""Grid Engine accounting records, in every dialect."""

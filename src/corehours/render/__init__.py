"""Results for people and programs: terminal, CSV, JSON and HTML."""

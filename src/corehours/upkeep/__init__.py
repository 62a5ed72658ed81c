"""Looks after a lake: verifying, repairing and copying it, and taking things out of it."""

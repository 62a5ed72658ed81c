"""All that is particular to a batch system: one folder for each, and one entry in registry.py."""

"""Parses arguments, calls the library, renders. Imports are lazy, to keep start-up short."""

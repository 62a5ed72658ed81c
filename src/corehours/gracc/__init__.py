"""GRACC, from a server or an export file, as Arrow tables of one shape."""

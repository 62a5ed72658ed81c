"""Matching jobs with GRACC's documents, the cause of each difference, and the verdict."""

"""Each command as a whole process, beside its peer. docs/performance.md gives the method."""

"""A made-up site, written as real files. The demo, the tests and the benchmarks all use it."""

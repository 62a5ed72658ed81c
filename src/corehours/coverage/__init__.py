"""The time for which a source's history is known. Times are epoch milliseconds throughout.

`timeline` works out the time that one file holds, its `extent`. Ingest adds each extent to a
`ledger`, and `watch` adds the idle time of a live history. `known` reads from the ledgers which
time is unknown, and `pauses` says which silences are ordinary.
"""

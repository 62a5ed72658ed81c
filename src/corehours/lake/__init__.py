"""The Parquet lake: its layout, commits to it, and queries on it.

A few words recur, and each is defined by the module that owns it: place (`places`), marker and
spare (`paths`), draft (`layout`), seal (`seals`), stamp and commit (`manifest`), story (`events`),
and ledger (`coverage.ledger`).
"""

"""One function for each command. `corehours` exports them; the CLI, DAGs and pages call only these.

Heavy libraries load on first use, so that importing corehours is quick. No module here is named
like a function, which would hide one of the two.
"""

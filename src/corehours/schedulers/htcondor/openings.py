"""How an ad opens, and the signs that a second one opens among the lines of the first.

A write that stops short leaves a *torn* ad: just its first lines, with the next ad following at
once. The *tear* is where the two meet. Every ad has the attributes in IDENTITY, so the whole ad
starts no later than the first of its own. A record's lines up to there are its *lead*, and a tear
can only be in them.
"""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

from corehours.schedulers.htcondor.expressions import STRING

IDENTITY = ("clusterid", "procid", "globaljobid", "owner", "qdate")
FIRST_NAMES = frozenset(
    "In Cmd MyType ClusterId AccountingGroup AcctGroup AcctGroupUser ActivationDuration "
    "ActivationExecutionDuration ActivationSetupDuration ActivationTeardownDuration AllRemoteHosts "
    "Args Arguments AutoClusterAttrs BatchQueue BlockReadKbytes BufferBlockSize BytesRecvd".split()
)
"""The attributes that can come first in an ad, in one of the ORDERS."""
ORDERS: tuple[Callable[[str], Any], ...] = (str, str.lower, len)
"""How names are sorted in raw history of HTCondor 23, in -long output, and in raw history of 25.

Old versions keep no order.
"""
REPEATING_VERSIONS = r"CondorVersion: (?:[67]\.|8\.[0-5]\.)"
"""These versions write a cluster's attributes and then the job's own, which may repeat them."""

_EARLY_NAMES = FIRST_NAMES.union(
    "BatchRuntime BlockReads BlockWriteKbytes BlockWrites BufferSize BytesSent ProcId".split()
)
_SECOND_ASSIGNMENT = re.compile(r"=.*\w = ")
_NESTED_AD = re.compile(r"\[.*\]")


def descents(names: Sequence[str], order: Callable[[str], Any]) -> list[int]:
    """The places of the names that are out of order with the one before."""
    return [at for at, (a, b) in enumerate(pairwise(map(order, names)), 1) if a > b]


def may_hide_a_tear(lead: Sequence[str]) -> bool:
    """Whether a lead in no known order may be a few lines of one ad and then some of another."""
    is_sorted = any(sorted(lead, key=order) == list(lead) for order in ORDERS)
    return not is_sorted and lead[0].lower() not in IDENTITY


def is_one_assignment(line: str) -> bool:
    """Whether a line has no open quote, and no second `Name = ` outside strings and nested ads."""
    code = _NESTED_AD.sub("", STRING.sub("0", line))
    return '"' not in code and not _SECOND_ASSIGNMENT.search(code)


def is_two_lines(line: str) -> bool:
    """Whether a value was cut short and has the first line of the next ad joined to it."""
    return bool(_SECOND_ASSIGNMENT.search(line)) and not is_one_assignment(line)


@lru_cache(maxsize=4096)
def is_two_names(name: str) -> bool:
    """Whether a name is really two: a torn early name, and the one that opens the next ad."""
    starts = (name.removesuffix(first) for first in FIRST_NAMES if name.endswith(first))
    return name != "AutoClusterId" and any(
        start and (not start.isidentifier() or early.startswith(start))
        for start in starts
        for early in _EARLY_NAMES
    )


@lru_cache(maxsize=4096)
def is_suspect(lead: tuple[str, ...]) -> bool:
    """Whether a lead's names alone are reason to look for a tear."""
    return (
        len({name.lower() for name in lead}) < len(lead)
        or (lead[0] in FIRST_NAMES and min(len(descents(lead, order)) for order in ORDERS) == 1)
        or any(map(is_two_names, lead))
    )

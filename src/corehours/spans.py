"""Sets of half-open intervals: of bytes in a file, or of milliseconds."""

from collections.abc import Iterable, Sequence

Span = Sequence[int]
"""A start and an end; a list once it has been through JSON."""


def union(spans: Iterable[Span], slack: int = 0) -> list[Span]:
    """The spans in order, joined where they overlap or lie within `slack` of each other."""
    joined: list[list[int]] = []
    for start, end in sorted(map(tuple, spans)):
        if joined and start <= joined[-1][1] + slack:
            joined[-1][1] = max(joined[-1][1], end)
        elif start < end:
            joined.append([start, end])
    return list(joined)


def subtract(spans: Iterable[Span], removed: Iterable[Span]) -> list[Span]:
    left = union(spans)
    for cut_start, cut_end in union(removed):
        parts = (((start, min(end, cut_start)), (max(start, cut_end), end)) for start, end in left)
        left = [[start, end] for pair in parts for start, end in pair if start < end]
    return left

"""How long a source usually goes without a record, and so which silences need no explaining."""

from statistics import median_low

from corehours.core.periods import DAY_MS, MINUTE_MS

Pauses = dict[str, int]
"""For each day, by its number since 1970, the longest pause between records that ended on it."""

SHORTEST_MS = MINUTE_MS
"""Shorter pauses are not measured."""
_NEARBY_DAYS = 30
_TIMES_THE_USUAL = 10


def merged(*several: Pauses) -> Pauses:
    """Combines records of pauses, keeping the longest for each day."""
    longest: Pauses = {}
    for pauses in several:
        for day, length in pauses.items():
            longest[day] = max(length, longest.get(day, 0))
    return longest


def usual(pauses: Pauses, around: int) -> int | None:
    """The longest pause of a typical day near that time; None if no pause has been seen."""
    nearest = sorted(pauses, key=lambda day: (abs(int(day) - around // DAY_MS), day))
    lengths = [pauses[day] for day in nearest[:_NEARBY_DAYS]]
    return max(median_low(lengths), SHORTEST_MS) if lengths else None


def longest_ordinary(pauses: Pauses, around: int) -> int:
    """The longest silence that is taken for a pause, rather than for missing history."""
    return min(_TIMES_THE_USUAL * (usual(pauses, around) or SHORTEST_MS), DAY_MS - 1)


def is_ordinary(pauses: Pauses, start: int, end: int) -> bool:
    """Whether a silence is short enough to be a pause, rather than missing history."""
    is_short = end - start <= _TIMES_THE_USUAL * SHORTEST_MS
    return is_short or end - start <= longest_ordinary(pauses, start)


def is_usual(pauses: Pauses, start: int, end: int) -> bool:
    """Whether a silence is at most twice the usual pause, or ten minutes.

    This is stricter than `is_ordinary`, for time in which records are known to have gone missing.
    """
    return end - start <= max(2 * (usual(pauses, start) or 0), _TIMES_THE_USUAL * SHORTEST_MS)

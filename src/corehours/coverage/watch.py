"""Time that is known because ingest kept looking at a live history, though no record came.

A look is one ingest of a PATH or a schedd. Its watch is what one look stores for the next.
"""

from dataclasses import dataclass

from corehours.core import spans
from corehours.core.periods import HOUR_MS
from corehours.core.spans import Span
from corehours.coverage.ledger import Ledger

OFTEN_MS = HOUR_MS
"""Between two looks this close, no file is taken to have come and gone."""
DAILY_MS = 26 * HOUR_MS
"""The same limit for a history that was idle, with room for a daily ingest that starts late."""


@dataclass
class Watch:
    """What ingest remembers of a live history from one look to the next."""

    schedd: str = ""
    newest: int = 0
    """When the newest record that has been seen was written."""
    looked: int = 0
    """When the last look was; 0 before the first."""
    since: int = 0
    """Every record from this time on has been seen."""
    is_live: bool = False
    """Whether records have appeared as they happened. If not, it may be a copy that never grows."""

    def lose(self, ledger: Ledger, resumed: int) -> Span:
        """Records in the ledger the time that went with a vanished file, and returns that time.

        `resumed` is when the history that is left starts.
        """
        end = max(resumed, self.newest + 1000)
        start = self.newest + 1
        if self.is_live:  # Nothing was missing up to the last look.
            start = max(start, min(self.looked, end - 1))
        ledger.lost = spans.union([*ledger.lost, (start, end)])
        self.is_live = False
        return start, end

    def look(
        self, ledger: Ledger, now: int, newest: int, *, missed_nothing: bool, is_at_end: bool
    ) -> None:
        """Records a look at `now`, and if the history is live, enters the time watched as idle.

        `newest` is when the newest record was written. `missed_nothing` says that no record can
        have come and gone since the last look, and `is_at_end` that any later record would be in
        sight.
        """
        if self.looked > now + HOUR_MS:  # The clock was ahead at the last look.
            self.looked, self.is_live = 0, False
        if self.looked and newest > max(self.newest, self.looked - OFTEN_MS):
            self.is_live = True
        if not (missed_nothing and self.looked):
            self.since = min(newest, now) if self.is_live and is_at_end else now
        if self.is_live:
            ledger.add_quiet([(self.since, now)])
        self.newest, self.looked = max(self.newest, newest), now
        ledger.note_look(now, self.newest)

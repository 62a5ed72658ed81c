"""Days, ISO weeks and ranges of days, as users type them."""

import re
from calendar import monthrange
from collections.abc import Set
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Self

from corehours.core.errors import CorehoursError

DAY = timedelta(days=1)
MINUTE_MS = 60_000
HOUR_MS = 60 * MINUTE_MS
DAY_MS = 24 * HOUR_MS
PROBE_LIMIT = timedelta(days=120)
"""OSG's probe refuses a job that ended longer ago than this."""
EPOCH = date(1970, 1, 1)
LAST_YEAR = 2199
"""No record or period is later; a time beyond it is in another unit, or corrupt."""
_WEEK = re.compile(r"(\d{4})-?W(\d\d?)", re.IGNORECASE)


@dataclass(frozen=True)
class Period:
    """A range of whole UTC days, both ends included."""

    first: date
    last: date

    def __post_init__(self) -> None:
        if self.first > self.last:
            raise CorehoursError(
                f"The period starts on {self.first}, after its end on {self.last}. "
                "Swap --from and --to."
            )
        if self.first < EPOCH or self.last.year > LAST_YEAR:
            raise CorehoursError(f"{self} is outside 1970 to {LAST_YEAR}. Check the year.")

    @classmethod
    def week(cls, text: str) -> Self:
        """The ISO week that is written like 2021W07."""
        if found := _WEEK.fullmatch(text.strip()):
            try:
                monday = date.fromisocalendar(int(found[1]), int(found[2]), 1)
                return cls(monday, monday + 6 * DAY)
            except ValueError, OverflowError:
                raise CorehoursError(
                    f"{found[1]} has no ISO week {found[2]}. Weeks run from 01 to 52 or 53."
                ) from None
        raise CorehoursError(f"{text!r} is not an ISO week. Write it like 2021W07.")

    @classmethod
    def month(cls, day: date) -> Self:
        """The calendar month that holds this day."""
        return cls(day.replace(day=1), day.replace(day=monthrange(day.year, day.month)[1]))

    def widened(self, margin: timedelta) -> Period:
        """The period with a margin at both ends, as far as the years 1970 to 2199 allow."""
        return Period(
            max(self.first - margin, EPOCH), min(self.last + margin, date(LAST_YEAR, 12, 31))
        )

    @property
    def days(self) -> list[date]:
        """Each day of the period, in order."""
        return [self.first + n * DAY for n in range((self.last - self.first).days + 1)]

    @property
    def start(self) -> datetime:
        """The first instant of the period."""
        return datetime.combine(self.first, time(), UTC)

    @property
    def end(self) -> datetime:
        """The first instant after the period."""
        return datetime.combine(self.last + DAY, time(), UTC)

    @property
    def milliseconds(self) -> tuple[int, int]:
        """The period's start and end in epoch milliseconds."""
        return to_ms(self.start), to_ms(self.end)

    def parts(self, most_days: int) -> list[Period]:
        """Divides the period into consecutive ones of at most `most_days` days."""
        firsts = self.days[::most_days]
        return [Period(first, min(first + (most_days - 1) * DAY, self.last)) for first in firsts]

    def __str__(self) -> str:
        return str(self.first) if self.first == self.last else f"{self.first} to {self.last}"


def runs_of(days: Set[date]) -> list[Period]:
    """Joins adjacent days into periods, and returns those in order."""
    starts = sorted(day for day in days if day - DAY not in days)
    ends = sorted(day for day in days if day + DAY not in days)
    return [Period(first, last) for first, last in zip(starts, ends, strict=True)]


def now() -> datetime:
    """The current time, in UTC."""
    return datetime.now(UTC)


def now_ms() -> int:
    """The current time, in epoch milliseconds."""
    return to_ms(now())


def yesterday() -> date:
    """The last UTC day that is over."""
    return now().date() - DAY


def week_name(day: date) -> str:
    """The name of the ISO week that holds this day, such as 2021W07."""
    return day.strftime("%GW%V")


def to_ms(moment: datetime) -> int:
    """A time in epoch milliseconds."""
    return round(moment.timestamp() * 1000)


def from_ms(milliseconds: float) -> datetime:
    """The UTC time for a number of epoch milliseconds."""
    return datetime.fromtimestamp(milliseconds / 1000, UTC)


def midnights_around(start: int, end: int) -> tuple[int, int]:
    """The UTC midnights at or before `start` and at or after `end`, in epoch milliseconds."""
    return start - start % DAY_MS, end + -end % DAY_MS


def parse_day(value: str | date) -> date:
    """The day that a user means by a date, by text like 2019-04-28, or by today or yesterday."""
    if isinstance(value, date):
        return date(value.year, value.month, value.day)
    text = value.strip().lower()
    if text == "today":
        return now().date()
    if text == "yesterday":
        return yesterday()
    if found := re.fullmatch(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)|(\d{4})(\d\d)(\d\d)", text):
        with suppress(ValueError):
            return date(*(int(part) for part in found.groups() if part))
        hint = "The calendar has no such date; check the month and the day."
    elif _WEEK.fullmatch(text):
        hint = "For a week, use --week."
    else:
        hint = "Write it year first, like 2019-04-28, or as yesterday or today."
    raise CorehoursError(f"{value!r} is not a day. {hint}")


def option_for(word: str) -> str | None:
    """The option that takes this word, `--day` or `--week`; None if it names neither."""
    with suppress(CorehoursError):
        parse_day(word)
        return "--day"
    return "--week" if _WEEK.fullmatch(word) else None


def parse_period(
    day: str | date | None = None,
    week: str | None = None,
    first: str | date | None = None,
    last: str | date | None = None,
    *,
    open_end: date | None = None,
) -> Period | None:
    """The period that was asked for, if any. Without `last` it runs to `open_end`, or today."""
    if sum(map(bool, (day, week, first or last))) > 1:
        raise CorehoursError("Give one period: --day, or --week, or --from and --to.")
    if day:
        return Period(parse_day(day), parse_day(day))
    if week:
        return Period.week(week)
    if first:
        start = parse_day(first)
        if last:
            return Period(start, parse_day(last))
        return Period(start, max(start, open_end or now().date()))
    if last:
        raise CorehoursError("--to needs a first day too. Add --from.")
    return None

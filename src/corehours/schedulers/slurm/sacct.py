"""The questions that are put to `sacct`. Times are epoch seconds."""

import secrets
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import batched
from typing import IO, NamedTuple

from corehours.core.errors import RetryableError, unknown_name
from corehours.schedulers.slurm.command import FIELDS
from corehours.schedulers.slurm.programs import Programs, TooMuchError
from corehours.schedulers.slurm.states import STATES
from corehours.schedulers.slurm.windows import Windows

_FIRST_FIELDS = ("JobIDRaw", "Submit", "Start", "End")
_JOBS_PER_QUERY = 2000

Row = list[bytes]
Record = list[Row]
"""A job's row, and those of its steps."""


class Run(NamedTuple):
    """One run of a job. A time that has not come is 0."""

    name: str
    """The job's number and the run's Submit, which together no other run has."""
    start: int
    end: int

    @classmethod
    def of(cls, row: Row) -> Run:
        """From a job's row."""
        start, end = (int(cell) if cell.isdigit() else 0 for cell in row[2:4])
        return cls(b"@".join(row[:2]).decode(), start, end)


class Sacct:
    """Asks for one cluster's jobs, in portions that slurmdbd will answer."""

    def __init__(self, programs: Programs) -> None:
        self._programs, self._windows = programs, Windows()
        every = (*_FIRST_FIELDS, *FIELDS.split(","), *programs.source.attributes)
        self.fields = tuple(dict.fromkeys(name.lower() for name in every))

    def check_attributes(self) -> None:
        """Raises for a field that sacct lacks. sacct itself would take it for an abbreviation."""
        source = self._programs.source
        if source.attributes:
            known = self._programs.text("sacct", "--helpformat").lower().split()
            for name in source.attributes:
                if name.lower() not in known:
                    raise unknown_name(f"sacct field in [sources.{source.name}]:", name, known)

    def running(self, now: int) -> list[Run]:
        """The runs that have started and not ended, as far as slurmdbd knows."""
        runs = map(Run.of, self._listed(_FIRST_FIELDS, now, now + 1))
        return [run for run in runs if run.start and not run.end]

    def ended(self, start: int, end: int) -> list[Run]:
        """The runs that ended in that time. Asked by state, sacct has those that were held too."""
        rows = self._listed(_FIRST_FIELDS, start, end, f"--state={','.join(STATES)}")
        return [run for run in map(Run.of, rows) if start <= run.end < end]

    def windows(self, start: int, end: int) -> Iterator[tuple[int, int, list[Run]]]:
        """Yields each window's start and end, and the runs that ended in it."""
        return self._windows.forward(self.ended, start, end)

    def last_end(self, start: int, end: int) -> int:
        """The latest end in that time; 0 if there is none."""
        found = filter(None, self._windows.backward(self.ended, start, end))
        return max((run.end for run in next(found, ())), default=0)

    def owners(self, start: int, end: int) -> Iterator[tuple[str, str]]:
        """Yields the user and account of the jobs in that time, the latest window first."""

        def listed(first: int, stop: int) -> list[Row]:
            return list(self._listed(("JobIDRaw", "User", "Account"), first, stop))

        for rows in self._windows.backward(listed, start, end):
            for _, user, account in rows:
                yield user.decode(errors="replace"), account.decode(errors="replace")

    def records(self, names: Sequence[str]) -> Iterator[Record]:
        """Yields the row of each of these runs, with those of its steps.

        They are asked for by number, since a window leaves out the steps that ended before it, and
        with them their share of the job's CPU time.
        """
        for some in batched(names, _JOBS_PER_QUERY, strict=False):
            yield from self._records(some)

    def _records(self, names: Sequence[str]) -> Iterator[Record]:
        wanted, numbers = set(names), dict.fromkeys(name.partition("@")[0] for name in names)
        record: Record = []
        try:
            for row in self._rows(self.fields, f"--jobs={','.join(numbers)}"):
                if b"." not in row[0]:
                    if record:
                        yield record
                    record = [row] if Run.of(row).name in wanted else []
                elif record:
                    record.append(row)
        except TooMuchError:
            if not (half := len(names) // 2):
                raise
            yield from self._records(names[:half])
            yield from self._records(names[half:])
        if record:
            yield record

    def _listed(self, fields: Sequence[str], start: int, end: int, *options: str) -> Iterator[Row]:
        window = f"--starttime={_written(start)}", f"--endtime={_written(end)}"
        return self._rows(fields, "--allocations", *window, *options)

    def _rows(self, fields: Sequence[str], *options: str) -> Iterator[Row]:
        # sacct escapes nothing, but no job can have been given a name with this in it.
        delimiter = f"<{secrets.token_hex(8)}>"
        always = "--allusers", "--duplicates", "--noconvert", "--noheader", "--parsable"
        with self._programs.output(
            "sacct",
            f"--clusters={self._programs.source.slurm}",
            *always,
            f"--delimiter={delimiter}",
            f"--format={','.join(fields)}",
            *options,
        ) as out:
            yield from _split(out, delimiter.encode(), len(fields))


def _written(moment: int) -> str:
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%dT%H:%M:%S}"


def _split(out: IO[bytes], delimiter: bytes, width: int) -> Iterator[Row]:
    """Finds the rows by counting cells, as a line break may be part of any name."""
    rest = b""
    while block := out.read(2**20):
        cells = (rest + block).split(delimiter)
        whole = (len(cells) - 1) // width * width
        for first in range(0, whole, width):
            row = cells[first : first + width]
            row[0] = row[0].removeprefix(b"\n")
            if not row[0].partition(b".")[0].isdigit():
                raise _not_rows()
            yield row
        rest = delimiter.join(cells[whole:])
    if rest.strip():
        raise _not_rows()


def _not_rows() -> RetryableError:
    return RetryableError(
        "sacct's output was cut short, or has more than its rows. See that the temporary folder "
        "has room, and that `sacct` on the PATH is no wrapper that adds to it."
    )

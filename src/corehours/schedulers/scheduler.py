"""What corehours has to be told about a batch system.

Every command imports this, so a scheduler loads its readers only inside the methods that need them.
"""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Protocol

from corehours.config import Source
from corehours.core.schema import RecordKey
from corehours.core.spans import Span
from corehours.schedulers.live import Bookmark, LiveHistory, LiveQuery
from corehours.schedulers.queues import Queue

if TYPE_CHECKING:
    import pyarrow as pa

    from corehours.core.tables import Mask
    from corehours.schedulers.chunk import Chunk
    from corehours.schedulers.reader import Parsed, Reader, Totals


@dataclass(frozen=True)
class Ids:
    """The shape of a job's `gracc_id`: a prefix, a host's name, a separator, and the rest."""

    prefix: str
    separator: str
    job_id: str
    """A regular expression for the whole id. Its groups, joined, are the `job_id`."""
    unique: str = ""
    """A LIKE pattern for the ids that no other job can ever have; empty if numbers wrap around.

    The host in such an id is a schedd: a server that keeps a history of its own.
    """
    match_by_number: bool = False
    """Whether the probe's ids have parts that no record has, so that only their numbers compare."""

    def origin(self, host: str) -> str:
        """How the ids of one host's jobs begin."""
        return f"{self.prefix}{host}{self.separator}"

    def number_in(self, gracc_id: str) -> str:
        """The job's number, in an id that is matched by that."""
        return gracc_id.rpartition(self.separator)[2]

    def schedd_in(self, gracc_id: str) -> str:
        """The schedd that an id names; empty if it names none."""
        host, separator, _ = gracc_id.removeprefix(self.prefix).partition(self.separator)
        return host if self.unique and separator else ""


class UsualHistory(NamedTuple):
    """A source's key and value, for a new config."""

    key: str
    value: str
    is_here: bool


class WholeAds(Protocol):
    """Keeps job ads whole, since OSG's probe can be given one again."""

    def form_of(self, reader: Reader) -> str | None:
        """The form in which this reader's ads are kept; None if they are not whole."""

    def reader_of(self, form: str) -> Reader:
        """The reader for ads that were kept in that form."""

    def pack(self, reader: Reader, chunk: Chunk, parsed: Parsed, wanted: Mask) -> pa.Buffer:
        """The wanted jobs' ads, without their environments."""


class Scheduler:
    """One batch system. A subclass sets the first block, and of the rest only what applies to it."""

    name: ClassVar[str] = ""
    """Its readers' `kind`, and the name of a source that was given none."""
    title: ClassVar[str] = ""
    formats: ClassVar[str] = ""
    """What it reads, for the message about a file that nothing can read."""
    key: ClassVar[RecordKey] = RecordKey(("gracc_id", "submit_time"), repeats_count=False)
    ids: ClassVar[Ids] = Ids("", "", "(.*)")
    record_sign: ClassVar[re.Pattern[bytes] | None] = None
    """What only its records have, once in each."""
    log_names: ClassVar[tuple[str, ...]] = ()
    """The names of the files that it appends to. They may be rotated."""

    def reader_for(self, head: bytes) -> Reader:
        """The reader for a file whose first bytes have `record_sign`."""
        return self.log_reader()

    def log_reader(self) -> Reader:
        """The reader for the files of `log_names`, and for a live history."""
        raise NotImplementedError

    # Further formats and files.

    spare_log_names: ClassVar[tuple[str, ...]] = ()
    """Logs that repeat those of `log_names`, and are read only from a folder without them."""
    record_begun: ClassVar[re.Pattern[bytes]] = re.compile(rb"[^\n]*")
    """What its log holds while the first record is still being written."""
    has_extracts: ClassVar[bool] = False
    """Whether it has a query tool whose output can be read."""
    dumps_windows: ClassVar[bool] = False
    """Whether that output has the jobs that were in the system during some time, whenever they ended.

    Such dumps overlap as a rule, and cover only a part of the time in which their jobs ended.
    """

    def reader_by_header(self, head: bytes) -> Reader | None:
        """For a format that declares itself. Raises NotHistoryError for one that cannot be read."""
        return None

    def reader_by_guess(self, head: bytes) -> Reader | None:
        """For a format without a sure sign. It is asked only if no scheduler has found one."""
        return None

    def count_records(self, head: bytes) -> int:
        """Settles whose a file is, when it has the signs of several schedulers."""
        return len(self.record_sign.findall(head)) if self.record_sign else 0

    def check_attributes(self, source: Source) -> None:
        """Raises CorehoursError if the source asks to keep a value that no record has."""

    def totals(self, increments: pa.Table) -> Totals:
        """Adds up `Parsed.increments`, if its readers give any."""
        raise NotImplementedError

    def original(self, reader: Reader, chunk: Chunk, start: int) -> bytes:
        """One record as `explain` shows it and `resend` writes it."""
        return reader.record_at(chunk, start)

    def whole_ads(self) -> WholeAds | None:
        """None if the probe cannot be sent its records again."""
        return None

    # Its way to GRACC.

    blahp_name: ClassVar[str] = ""
    """What an entrypoint calls it in GridJobId, as in `batch sge ... sge/20270104/6`.

    The number there is its reader's `job_id`. Such a cluster can have a `via`, and its own records
    do not say which jobs came from the grid.
    """
    work_dir_attribute: ClassVar[str] = ""
    """Which of a job's `attributes` is the directory that it was started in."""
    wall_omits_suspension: ClassVar[bool] = False
    """Whether a run was suspended for the time that its wall time lacks of its start to its end."""
    final_codes: ClassVar[tuple[int, ...]] = ()
    """The `failed_code`s after which an entrypoint takes a job for completed: no hold, no rerun."""
    probe_sends_gpus: ClassVar[bool] = False
    probe_sends_a_core: ClassVar[bool] = False
    """Whether its own probe sends 1 core for a job that was given none."""
    why_unmatchable: ClassVar[str] = ""
    """If its jobs cannot be found in GRACC: the cause and the next step, after a source's name."""

    # A running server.

    def live_address(self, source: Source) -> str:
        """The server of this scheduler that a source is read from, as `kind:name`; or empty."""
        return ""

    def live_history(self, source: Source, newest: Sequence[str]) -> LiveHistory:
        """Asks that server. `newest` is what the last reading gave, or empty."""
        raise NotImplementedError

    has_database: ClassVar[bool] = False
    """Whether that server can be asked for any time. If so, it is read by `live_query` instead."""

    def live_query(self, source: Source, asked: Span, before: Bookmark) -> LiveQuery:
        """Prepares to read the jobs that ended in `asked`. Only its pages ask the server."""
        raise NotImplementedError

    has_queues: ClassVar[bool] = True
    """Whether `queue` is one that users choose, as opposed to a kind of job."""

    def queue_monitor(self, source: Source) -> Callable[[], list[Queue]] | None:
        """What gives the source's queues as they are now, if its commands can be run here."""
        return None

    # For people.

    failed_codes: ClassVar[Mapping[int, str]] = {}
    """What each `failed_code` means."""
    config_example: ClassVar[str] = ""
    """Its part of a new config. `{history}` is a source's line for its history, and `{off}` comments
    a line out if this machine has none."""

    def usual_path(self) -> str:
        """Where its history would be on this machine."""
        return ""

    def usual_history(self) -> UsualHistory:
        """How a source would read its history on this machine."""
        path = self.usual_path()
        return UsualHistory("path", path, os.path.exists(path))

    @property
    def holds(self) -> str:
        """What a source of this kind holds, for messages."""
        return f"{self.title} jobs"

    @property
    def column_value(self) -> str:
        """What the `scheduler` column has for its jobs."""
        return self.name

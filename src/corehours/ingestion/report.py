"""What an ingest did."""

from collections import Counter
from dataclasses import dataclass, field

from corehours.core.errors import NothingReadableError


@dataclass
class SourceReport:
    """What an ingest read and landed for one source."""

    source: str
    files: int = 0
    """Files that were opened and read from."""
    bytes_read: int = 0
    records: int = 0
    new_jobs: int = 0
    rejects: int = 0
    reject_reasons: Counter[str] = field(default_factory=Counter)


@dataclass
class IngestResult:
    """What an ingest did for each source, and its warnings and errors."""

    sources: dict[str, SourceReport] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    errors: list[Exception] = field(default_factory=list)
    """Inputs that could not be read. The others have landed."""
    failed: dict[str, Exception] = field(default_factory=dict)
    """For each named source that has one, the first of those errors."""

    def fail(self, source: str | None, error: Exception) -> None:
        """Notes an input's error, once, and marks its source as failed if that is known."""
        if str(error) not in map(str, self.errors):
            self.errors.append(error)
        if source:
            self.failed.setdefault(source, error)

    def of(self, source: str) -> SourceReport:
        """A source's report, which is added if it has none yet."""
        return self.sources.setdefault(source, SourceReport(source))

    def with_rejects_as_warnings(self) -> IngestResult:
        """A copy in which an input with no readable record is only a warning.

        A check can then go on: the rejects make their own days incomplete.
        """
        warnings = [str(e) for e in self.errors if isinstance(e, NothingReadableError)]
        errors = [e for e in self.errors if not isinstance(e, NothingReadableError)]
        return IngestResult(self.sources, self.warnings + warnings, errors)

    @property
    def new_jobs(self) -> int:
        """How many jobs the lake gained, over all sources."""
        return sum(report.new_jobs for report in self.sources.values())

    @property
    def rejects(self) -> int:
        """How many records could not be read, over all sources."""
        return sum(report.rejects for report in self.sources.values())

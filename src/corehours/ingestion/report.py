"""What an ingest did."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class SourceReport:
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
    sources: dict[str, SourceReport] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    errors: list[Exception] = field(default_factory=list)
    """Inputs that could not be read. The others have landed."""

    def of(self, source: str) -> SourceReport:
        return self.sources.setdefault(source, SourceReport(source))

    @property
    def new_jobs(self) -> int:
        return sum(report.new_jobs for report in self.sources.values())

    @property
    def rejects(self) -> int:
        return sum(report.rejects for report in self.sources.values())

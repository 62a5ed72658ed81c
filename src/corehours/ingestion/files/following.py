"""After a PATH has been read, notes its newest file and any history lost since the last run.

The *live file* is the one with the newest records. If it is still there at the next run, under any
name, and no other can have come and gone, the time between counts as known even if no job ended in
it.
"""

from collections.abc import Mapping, Sequence

from corehours.core import periods, spans
from corehours.core.spans import Span
from corehours.coverage.watch import DAILY_MS, OFTEN_MS
from corehours.ingestion.files import listing
from corehours.ingestion.files.content import inode
from corehours.ingestion.files.roots import Root
from corehours.ingestion.reading import Reading
from corehours.lake.coverage_store import editing_ledgers
from corehours.lake.layout import Lake


def follow(
    lake: Lake, root: Root, readings: Sequence[Reading], stamps: Mapping[str, str], now: int
) -> list[str]:
    """Updates the PATH's live file and its source's coverage, and returns a warning of any gap.

    `stamps` has each file that is there now and was read to its end.
    """
    if root.live_source not in lake.source_names():  # Its rows have gone to a configured source.
        root.live_source = next((r.source.name for r in readings), "")
    dated = [reading for reading in readings if reading.extent.spans]
    logs = [reading for reading in dated if reading.extent.form == "log"]
    if logs or root.live_id:
        return _follow_log(lake, root, logs, stamps, now)
    per_job = [reading for reading in dated if reading.members]
    if per_job or root.live_file:
        _follow_per_job_files(lake, root, per_job, stamps, now)
    return []


def _follow_log(
    lake: Lake, root: Root, logs: Sequence[Reading], stamps: Mapping[str, str], now: int
) -> list[str]:
    watch, warnings = root.watch, []
    same = [log for log in logs if log.known.id == root.live_id]
    is_found = bool(same) or stamps.get(root.live_file) == root.live_stamp
    read_to = max([watch.newest, *(log.extent.last for log in same)])
    newer = {log.known.id: log for log in logs if log not in same and log.extent.last >= read_to}

    # A whole file can come and go between two runs. At a site that was idle, that takes longer.
    waited = now - watch.looked
    was_idle = read_to == watch.newest or not newer
    kept_reading = len(newer) <= 1 and waited <= (DAILY_MS if was_idle else OFTEN_MS)
    was_finished = bool(root.live_id) and not _is_current(root)
    goes_on = root.sees_live_file and kept_reading and (is_found or was_finished)
    if newer and root.live_id and not (is_found or goes_on):
        warnings += _note_loss(lake, root, min(log.extent.first for log in newer.values()))
    if candidates := [*newer.values()] or same:
        newest = max(candidates, key=lambda r: (r.extent.last, r.extent.first, -len(r.path)))
        _set_live_file(root, newest)
    if not root.live_source:
        return warnings

    is_at_end = root.sees_live_file and _is_current(root) and (is_found or bool(newer))
    missed_nothing = (goes_on and root.sees_live_file) or (is_at_end and not newer)
    if any(not listing.is_rotation(path) for path in root.unclosed_bytes):
        # A writer that is stuck in a record, as on a full disk, is not idle.
        missed_nothing = is_at_end = False
    latest = max([read_to, *(log.extent.last for log in newer.values())])
    with editing_ledgers(lake, root.live_source) as ledgers:
        ledger = ledgers[watch.schedd]
        watch.look(ledger, now, latest, missed_nothing=missed_nothing, is_at_end=is_at_end)
        if missed_nothing and watch.is_live and waited <= OFTEN_MS:
            ledger.add_covered((read_to, log.extent.first) for log in newer.values())
    return warnings


def _is_current(root: Root) -> bool:
    """Whether the live file may still be written: it is no rotation, or is the PATH itself."""
    return root.live_file == root.path or not listing.is_rotation(root.live_file)


def _set_live_file(root: Root, newest: Reading) -> None:
    is_new_file = newest.known.id != root.live_id
    # A scheduler appends to its file. A mirror puts a new one in its place, and may stop doing so.
    is_replaced = newest.path == root.live_file and inode(newest.stamp) != inode(root.live_stamp)
    root.live_file, root.live_id, root.live_stamp = newest.path, newest.known.id, newest.stamp
    root.live_source, root.watch.schedd = newest.source.name, newest.extent.schedd or ""
    if is_new_file or not root.watch.looked:
        root.sees_live_file = _is_current(root)
    elif is_replaced:
        root.sees_live_file = False


def _note_loss(lake: Lake, root: Root, resumed: int) -> list[str]:
    """Records the time up to `resumed` as lost, unless it is covered, and returns any warning."""
    watch = root.watch
    with editing_ledgers(lake, root.live_source) as ledgers:
        ledger = ledgers[watch.schedd]
        # A file that replaces another may hold its records too, as may a second PATH.
        if resumed <= watch.newest or spans.within(ledger.covered, (watch.newest + 1, resumed)):
            return []
        return [gap_warning(root.live_source, watch.lose(ledger, resumed))]


def _follow_per_job_files(
    lake: Lake, root: Root, batches: Sequence[Reading], stamps: Mapping[str, str], now: int
) -> None:
    """Nothing was missed if the last run's newest file is still there: the probe has taken none."""
    watch, is_found = root.watch, root.live_file in stamps
    latest = max([watch.newest, *(batch.extent.last for batch in batches)])
    if batches:
        last = batches[-1]
        assert last.members
        root.live_file, root.live_source = last.members.paths[-1], last.source.name
        watch.schedd = last.extent.schedd or ""
    if root.live_source:
        with editing_ledgers(lake, root.live_source) as ledgers:
            watch.look(ledgers[watch.schedd], now, latest, missed_nothing=is_found, is_at_end=False)


def gap_warning(source: str, gap: Span) -> str:
    """The message for a stretch of history that was gone before it could be read."""
    start, end = (f"{periods.from_ms(moment):%Y-%m-%d %H:%M:%S}" for moment in gap)
    return (
        f"History of {source} from {start} to {end} UTC was gone before it could be read, so that "
        "time cannot be checked. Ingest more often, or ingest the lost files from a backup."
    )

"""How far apart two schedules of the same jobs are."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.core.errors import CorehoursError
from corehours.core.tables import Floats, Ints, Mask, mask
from corehours.scheduling.sheets import BATSIM_ALIASES, Sheet


def _normalized(a: Floats, b: Floats) -> float | None:
    squared = float(np.square(b - a).sum())
    if norms := math.sqrt(np.square(a).sum() * np.square(b).sum()):
        return squared / norms
    return None if squared else 0


MEASURES: dict[str, Callable[[Floats, Floats], float | None]] = {
    "euclidean": lambda a, b: math.sqrt(np.square(b - a).sum()),
    "lateness": lambda a, b: float((b - a).sum()),
    "normalized_euclidean": _normalized,
    "mean_lateness": lambda a, b: float((b - a).mean()),
}


class LeftOut(NamedTuple):
    """How many jobs are not compared, by where they succeeded."""

    in_one: int
    in_neither: int


class _Schedule:
    def __init__(self, path: str, fields: Sequence[str]) -> None:
        self.path = path
        sheet = self.sheet = Sheet(
            path,
            ("job_id", *fields),
            ("success", "submission_time", "workload_name"),
            BATSIM_ALIASES,
        )
        self.ids = sheet.text("job_id")
        # Looking at the bytes first spares most files the slower regular expression.
        if np.isin(np.frombuffer(self.ids.buffers()[2] or b"", np.uint8), list(b":!")).any():
            self.ids = pc.replace_substring_regex(self.ids, r"^[^!:]*!|:.*$", "")
        self.times = {field: sheet.number(field) for field in fields}
        self.succeeded: Mask = np.ones(sheet.rows, bool)
        if "success" in sheet:
            success = pc.ascii_lower(sheet.text("success"))
            self.succeeded = mask(pc.is_in(success, pa.array(["1", "1.0", "true", "yes"])))
        for field, values in self.times.items():
            if (blank := np.isnan(values) & self.succeeded).any():
                raise CorehoursError(
                    f"{path}: job {self.ids[int(blank.argmax())]} succeeded but has no {field}. "
                    "Mend that row."
                )

    def with_workloads(self) -> pa.Array:
        """Ids are unique only within a workload, but a workload's name can differ between runs."""
        if "workload_name" not in self.sheet:
            return self.sheet.text("job_id")
        return pc.binary_join_element_wise(self.sheet.text("workload_name"), self.ids, "!")


def _pairing(a: _Schedule, b: _Schedule) -> Ints:
    """For each of a's rows, b's row for the same job."""
    for by_workload in (False, True):
        first, second = (s.with_workloads() if by_workload else s.ids for s in (a, b))
        found = pc.index_in(first, second)
        if found.null_count or len(first) != len(second):
            _refuse_other_jobs(a.path, first, b.path, second)
        rows: Ints = found.drop_null().to_numpy()
        if len(first) == len(second) and np.bincount(rows, minlength=1).max() <= 1:
            return rows
    raise CorehoursError(f"A job id occurs twice in {a.path} or {b.path}. Give each job one row.")


def _refuse_other_jobs(a_path: str, a: pa.Array, b_path: str, b: pa.Array) -> None:
    only = [
        f"{len(extra):,} only in {path} ({', '.join(extra[:3].to_pylist())})"
        for path, ids, others in ((a_path, a, b), (b_path, b, a))
        if len(extra := ids.filter(pc.invert(pc.is_in(ids, others))))
    ]
    if only:
        raise CorehoursError(
            f"The files hold different jobs: {'; '.join(only)}. Compare two runs of one workload."
        )


def distances(
    paths: tuple[str, str], fields: Sequence[str], types: Sequence[str]
) -> tuple[dict[str, dict[str, float | None]], LeftOut]:
    """Each field's distances, over the jobs that succeeded in both files."""
    with ThreadPoolExecutor(2) as pool:
        a, b = pool.map(_Schedule, paths, (fields, fields))
    rows = _pairing(a, b)
    both = a.succeeded & b.succeeded[rows]
    if not both.any():
        raise CorehoursError(
            "No job succeeded in both files, so there is nothing to compare. "
            "Check their `success` columns."
        )
    # Normalising depends on where time starts, so it starts at the first submission.
    origin = _earliest_time(a, b) if "normalized_euclidean" in types else 0.0
    found = {}
    for field in fields:
        first, second = a.times[field][both] - origin, b.times[field][rows][both] - origin
        found[field] = {name: MEASURES[name](first, second) for name in types}
    in_one = int((a.succeeded != b.succeeded[rows]).sum())
    return found, LeftOut(in_one, int((~both).sum()) - in_one)


def _earliest_time(*schedules: _Schedule) -> float:
    columns = [
        times
        for schedule in schedules
        for times in (schedule.sheet.number("submission_time"), *schedule.times.values())
    ]
    return float(np.nanmin(np.concatenate(columns)))

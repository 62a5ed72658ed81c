"""Jobs behind an entrypoint that are rerun, held, deleted or never seen to start."""

import re
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pytest

import corehours
from corehours.demo import entrypoint
from corehours.demo.entrypoint import Forwarded
from tests.helpers import DAY, GRIDENGINE, HOUR, MONDAY, cli_json, days_of, export, job, statuses

pytestmark = pytest.mark.slow

CLUSTER = '[sources.cluster]\npath = "accounting"\nusers = ["osg*"]\n'
VIA = f'[sources.ce]\npath = "history"\n{CLUSTER}via = "ce"\n'
HOSTED = f'{CLUSTER}probes = ["{entrypoint.PROBE}"]'
STEADY = days_of(*range(-1, 12))


def seen(line, **changes):
    """The line with its ad, by a clock that is 30 seconds late."""
    late = {"submit": line.submit - 10, "start": line.start + 30, "end": line.end + 30}
    return Forwarded(line, replace(line, number=2 * line.number + 2, **late | changes))


def write(lines, forwarded, config=VIA, unsent=(), steady=STEADY):
    forwarded = sorted([*map(seen, steady), *forwarded], key=lambda each: each.ad.end)
    GRIDENGINE.write(sorted([*steady, *lines], key=lambda each: each.end))
    Path("history").write_text("".join(each.records() for each in forwarded))
    Path("corehours.toml").write_text(config)
    export(each.document() for each in forwarded if each not in unsent)


def rerun():
    """Twenty hours on Monday, and a second run that ends on Wednesday."""
    first = job(1, end=23 * HOUR + 9, wall=20 * HOUR, cores=8)
    second = job(1, end=2 * DAY + HOUR + 9, wall=26 * HOUR - 20, cores=8, submit=first.submit)
    return [first, second], seen(first, end=second.end + 30, wall=46 * HOUR)


def test_a_long_run_that_the_entrypoint_never_saw_start_is_lost():
    line = job(1, wall=10 * HOUR, cores=8)
    unseen = seen(line, start=0, wall=0, fate="removed")
    write([line], [unseen], unsent=[unseen])
    [day] = corehours.reconcile(source="cluster", day=MONDAY).days
    assert (day.status, day.unexplained_core_hours) == ("drift", 80)
    assert "no ad that saw it run" in cli_json("explain", 1, "--source", "cluster")[0]["conclusion"]


def test_a_job_deleted_while_it_waits_has_no_line_and_is_no_drift():
    waiting = seen(job(1), start=0, wall=0)
    write([], [waiting], unsent=[waiting])
    document = seen(job(1), start=waiting.ad.end, wall=0).document()
    export([*(seen(each).document() for each in STEADY), document])
    assert statuses(0, 0, source="cluster") == ["ok"]


@pytest.mark.parametrize(("is_sent", "status"), [(True, "ok"), (False, "drift")])
def test_every_run_of_a_job_is_credited_or_lost_with_its_ad(is_sent, status):
    lines, ad = rerun()
    write(lines, [ad], unsent=[] if is_sent else [ad])
    assert statuses(0, 2, source="cluster") == [status, "ok", status]


@pytest.mark.parametrize("day", [0, 2])
def test_a_rerun_job_of_which_one_day_was_ingested_is_no_drift(day):
    lines, ad = rerun()
    write(lines, [ad], VIA.replace('path = "history"\n', "").replace('path = "accounting"\n', ""))
    for period in ({"day": MONDAY + timedelta(day)}, {}):
        corehours.ingest("history", source="ce", **period)
        corehours.ingest("accounting", source="cluster", **period)
        assert statuses(day, day, source="cluster") == ["incomplete" if period else "ok"]


def test_a_job_that_is_held_and_released_has_two_numbers_and_one_ad():
    first, second = job(1, end=10 * HOUR, wall=5 * HOUR, cores=8), job(2, 11 * HOUR, 60, cores=8)
    ad = seen(first, fate="removed", end=second.end + 30).ad
    write([first, second], [Forwarded(second, ad)])
    assert statuses(0, 0, source="cluster") == ["ok"]


def test_two_clusters_behind_one_entrypoint_each_answer_for_their_own_jobs():
    others = [replace(each, number=each.number + 500_000) for each in days_of(-1, 0, 1, every=HOUR)]
    GRIDENGINE.write(others, "other/accounting")
    other = '[sources.other]\npath = "other/accounting"\nusers = ["osg*"]\nvia = "ce"'
    forwarded = [seen(each) for each in others]
    write([], forwarded, VIA + other, unsent=[forwarded[30]])
    days = corehours.reconcile(day=MONDAY).days
    assert {day.source: day.status for day in days} == {
        "ce": "drift",
        "cluster": "ok",
        "other": "drift",
    }


def test_by_totals_a_job_that_the_entrypoint_sees_end_after_midnight_is_no_drift():
    line = job(1, end=DAY - 10, wall=10 * HOUR, cores=8)
    write([line], [seen(line)], HOSTED)
    assert statuses(0, 1) == ["ok", "ok"]


def test_by_totals_the_clocks_leeway_for_short_jobs_hides_no_lost_cores():
    pilots = days_of(-1, 0, 1, wall=10 * HOUR, cores=8)
    short = [replace(j, number=j.number + 500_000) for j in days_of(-1, 0, 1, every=120, wall=60)]
    write(pilots, [seen(each, cores=7) for each in pilots], HOSTED, steady=short)
    [day] = corehours.reconcile(day=MONDAY).days
    assert (day.status, day.leading_cause) == ("drift", "cores_differ")


def test_by_totals_a_rerun_job_is_credited_on_the_day_of_its_last_run():
    lines, ad = rerun()
    write(lines, [ad], HOSTED)
    assert statuses(0, 2) == ["ok"] * 3


def test_a_job_whose_ad_was_written_late_and_into_lost_history_is_no_drift():
    line = job(1, end=12 * HOUR + 9, cores=8)
    write([], [], steady=days_of(-1, 0))
    GRIDENGINE.write(sorted([*days_of(-1, 0, 1, 2), line], key=lambda each: each.end))
    late = seen(line).document() | {"CreateTime": f"{MONDAY + timedelta(1)}T09:00:00Z"}
    export([late, *(seen(each).document() for each in days_of(-1, 0))])
    assert statuses(0, 0, source="cluster") == ["incomplete"]


def test_a_removed_job_is_no_drift_beside_an_extract_that_has_no_removed_ads():
    line = job(1, end=12 * HOUR + 9, fate="removed")
    write([line], [])
    ads = re.split(r"(?m)^\*\*\* .*\n", Path("history").read_text())
    Path("history").write_text("\n".join(reversed(ads)))
    export(seen(each).document() for each in [line, *STEADY])
    assert statuses(0, 0, source="cluster") == ["incomplete"]

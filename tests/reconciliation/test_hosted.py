"""A cluster behind an entrypoint of which the site has no history."""

import random
from dataclasses import replace

import pytest
import time_machine

from corehours.demo.gracc import changed
from tests.helpers import DAY, HOUR, MIDNIGHT, cli, cli_json, job
from tests.reconciliation.slurm_sites import HOSTED, Site, alike, causes, checked, essence

pytestmark = pytest.mark.slow


def paired(result):
    """Each job's number, and that which its document's id was made from."""
    return [
        (int(f["job_id"]), int(f["gracc_id"].split("#")[1][:-2]) // 2 - 1)
        for f in result.findings.to_pylist()
        if f["local_end"] and f["gracc_end"]
    ]


def test_a_clean_week_is_ok_in_any_period_and_says_how_much_is_by_totals():
    site = Site.of_a_week().write(HOSTED)
    result = checked(0, 6)
    week = result.days
    assert {day.status for day in week} == {"ok"}
    assert not any(day.unexplained_core_hours for day in week)
    assert [essence(checked(day).days[0]) for day in (0, 6)] == [essence(week[0]), essence(week[6])]
    assert len(paired(result)) > 400
    assert all(own == theirs for own, theirs in paired(result))
    partly = next(day for day in week if day.unpaired_percent)
    shown = " ".join(cli("reconcile", "--day", partly.day).out.split())
    assert "OK (partly by totals)" in shown
    assert f"Only totals were compared for {partly.unpaired_percent:.2f}% of" in shown

    site.write(HOSTED, unsent=[*site.on(2)[:1], *site.on(3)[30:60]])
    within, beyond = checked(2, 3).days
    assert (within.status, within.causes["missing_in_gracc"].jobs) == ("ok", 1)
    assert (beyond.status, beyond.leading_cause) == ("drift", "missing_in_gracc")
    assert "Jobs that no document fits" in beyond.diagnosis[0]


def test_among_crowded_jobs_with_losses_and_wrong_cores_no_pair_is_wrong():
    rng = random.Random(4)
    lines = [
        job(n, rng.randrange(HOUR, DAY - HOUR), rng.randrange(5, 2400), rng.choice((1, 2)))
        for n in range(1, 1500)
    ]
    site = Site(
        *(replace(each, fate="cancelled") if each.number % 5 == 0 else each for each in lines)
    )
    for each in site.forwarded:
        if each.ad.fate == "removed":
            each.ad.cores = 3 - each.ad.cores
    site.write(HOSTED, unsent=site.forwarded[::7])
    pairs = paired(checked())
    assert len(pairs) > 50
    assert all(own == theirs for own, theirs in pairs)


def test_a_document_with_the_wrong_cores_is_not_given_to_a_job_that_has_those():
    site = Site(job(1, cores=8), job(2, end=12 * HOUR + 100, cores=4))
    for each in site.forwarded:
        each.ad.cores = max(each.ad.cores // 2, 1)
    site.write(HOSTED)
    result = checked()
    assert (paired(result), result.status) == ([], "drift")


def test_a_day_that_is_paired_in_full_is_job_by_job_until_a_recheck_finds_otherwise():
    line = job(1, end=12 * HOUR + 5, wall=HOUR + 30)
    site = Site(line).write(HOSTED)
    [day] = checked().days
    assert (day.status, day.compared, day.caveat(), day.unpaired_percent) == ("ok", "jobs", None, 0)
    [explained] = cli_json("explain", 1)
    assert (explained["cause"], len(explained["documents"])) == ("clock_differs", 1)
    site.write(HOSTED, unsent=[site.of(line)])
    assert causes(checked(totals=True), line) == ["unpaired"]
    assert cli_json("sql", "SELECT status, compared FROM verdicts") == [
        {"status": "drift", "compared": "totals"}
    ]
    assert "no document fits" in cli_json("explain", 1)[0]["conclusion"]


def test_like_pilots_that_end_just_before_midnight_are_no_drift_but_their_loss_is():
    site = Site(*alike(job(1, end=DAY - 20, wall=10 * HOUR, cores=8), 50)).write(HOSTED)
    days = checked(0, 1).days
    assert [(day.unexplained_core_hours, day.unpaired_percent > 99) for day in days] == [
        (0, True)
    ] * 2
    assert essence(checked().days[0]) == essence(days[0])
    site.write(HOSTED, unsent=site.on(1)[:5])
    [day] = checked().days
    assert (day.status, day.causes["missing_in_gracc"].jobs) == ("drift", 5)


def test_a_requeued_job_pairs_as_one_and_its_first_day_is_the_same_alone():
    first = job(1, end=20 * HOUR, wall=10 * HOUR, cores=8)
    second = job(1, end=DAY + 6 * HOUR, wall=10 * HOUR, cores=8, submit=first.end)
    site = Site(replace(second, submit=first.submit, start=first.start, wall=20 * HOUR))
    site.lines = [*(line for line in site.lines if line.number != 1), first, second]
    site.lines.sort(key=lambda each: each.submit)
    site.write(HOSTED)
    days = checked(0, 1).days
    assert [(day.status, day.compared) for day in days] == [("ok", "jobs")] * 2
    assert [essence(checked(day).days[0]) for day in (0, 1)] == list(map(essence, days))


def test_a_shortfall_that_may_still_arrive_is_incomplete():
    site = Site(*alike(job(1, end=DAY - HOUR, cores=8), 20))
    site.write(HOSTED, unsent=[each for each in site.forwarded if each.line.number <= 10])
    with time_machine.travel(MIDNIGHT + DAY + 60):
        [day] = checked().days
    assert (day.status, day.causes["pending"].jobs) == ("incomplete", 10)


def test_the_clocks_leeway_hides_no_loss_among_short_jobs():
    site = Site(*alike(job(1, wall=120, cores=64), 100))
    site.write(HOSTED, unsent=[each for each in site.forwarded if each.line.number <= 10])
    [day] = checked().days
    assert (day.status, day.unexplained_core_hours) == ("drift", pytest.approx(10 * 64 / 30))


def test_what_is_wrong_with_a_document_itself_has_the_usual_tolerance():
    site = Site(*alike(job(1), 100))
    repeated = site.of(site.lines[50]).document() | {"GratiaVersion": "2.8.5"}
    moved = site.of(site.lines[51])
    elsewhere = changed(moved.document(), SiteName="OTHER")
    site.write(f'{HOSTED}site = "EXAMPLE"', unsent=[moved], extra=[repeated, elsewhere])
    [day] = checked().days
    assert (day.status, day.unexplained_core_hours) == ("drift", 2)
    assert set(day.causes) == {"matched", "unpaired", "duplicate_in_gracc", "site_differs"}


def test_owners_that_gracc_knows_by_other_names_are_compared_by_totals():
    site = Site()
    renamed = [each.document() | {"LocalUserId": "pilot"} for each in site.forwarded]
    site.write(HOSTED, unsent=site.forwarded, extra=renamed)
    [day] = checked().days
    assert (day.status, day.caveat(), day.unpaired_percent) == ("ok", "by totals", 100)

"""Slurm through the history of its entrypoint, and under the probe that it once had."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

from corehours.demo import gracc, slurm
from tests.helpers import DAY, HOUR, MIDNIGHT, cli, cli_json, days_of, job
from tests.reconciliation.slurm_sites import HOSTED, VIA, Site, causes, checked, edit, essence

pytestmark = pytest.mark.slow


def test_a_clean_week_is_ok_in_any_period_and_planted_faults_drift():
    site = Site.of_a_week().write()
    week = checked(0, 6).days
    assert {(day.status, day.compared) for day in week} == {("ok", "jobs")}
    assert {"clock_differs", "between_polls", "suspended"} < {c for day in week for c in day.causes}
    assert [essence(checked(day).days[0]) for day in (0, 6)] == [essence(week[0]), essence(week[6])]
    site.write(unsent=site.on(3)[40:45])
    assert [day.status for day in checked(2, 4).days] == ["ok", "drift", "ok"]


def test_what_polling_costs_is_explained_and_shown_apart():
    lag = job(1, end=12 * HOUR + 5, wall=HOUR + 30, cores=2)
    short, unseen = job(2, end=13 * HOUR + 30, wall=20, cores=8), job(3, 14 * HOUR + 30, 25, 8)
    paused = replace(job(4, end=15 * HOUR, wall=5 * HOUR, cores=4), wall=3 * HOUR)
    idle = replace(job(5, end=16 * HOUR), start=0, wall=0, fate="never started")
    site = Site(lag, short, unseen, paused, idle)
    site.of(unseen).ad.fate = "removed"
    site.write(unsent=[site.of(unseen)])
    result = checked()
    assert (result.status, causes(result, lag, short, unseen, paused, idle)) == (
        "ok",
        ["clock_differs", "between_polls", "between_polls", "suspended", "not_reported"],
    )
    [row] = cli("reconcile", "--source", "campus", "--day", "2026-03-02", "--format", "json").json
    seconds = {name: round(each["core_hours"] * 3600) for name, each in row["causes"].items()}
    assert seconds == {
        "matched": 0,
        "not_reported": 0,
        "clock_differs": 60,
        "between_polls": -360,
        "suspended": 8 * HOUR,
    }


def test_a_grid_users_job_without_an_ad_drifts_unless_the_entrypoint_may_still_write_one():
    """The dump ends with these jobs, and the entrypoint's history goes on for a day."""
    lines = [
        job(n, end=DAY - HOUR + n, wall=1800, fate=fate)
        for n, fate in enumerate(("completed", "removed", "cancelled"), 1)
    ]
    site = Site(*lines)
    site.forwarded = [each for each in site.forwarded if each.line not in lines]
    site.lines = [line for line in site.lines if line.end < MIDNIGHT + DAY]
    site.write()
    result = checked()
    assert causes(result, *lines) == ["missing_in_gracc", "missing_in_gracc", "outside_history"]
    assert "that have no ad in ce: 2. So there is nothing to resend" in result.days[0].diagnosis[1]


def test_a_number_links_only_the_job_of_the_ads_owner_and_cluster():
    line, elsewhere = job(1, cores=8), job(2, end=14 * HOUR)
    site = Site(line, elsewhere)
    site.lines.append(job(1, end=12 * HOUR + 40, wall=2000, owner="alice"))
    site.work_dirs = {}
    site.write()
    edit("history", '/1"', f'/1@{slurm.CLUSTER}"')
    edit("history", '/2"', '/2@annex"')
    found = [(f["job_id"], f["cause"]) for f in checked().findings.to_pylist()]
    assert sorted(found) == [("2", "missing_in_gracc"), ("6.0", "missing_locally")]


@pytest.mark.parametrize("is_spooled", [True, False])
def test_a_directory_links_the_runs_of_a_held_job_only_if_it_is_that_jobs_own(is_spooled):
    """The stray job started when the held one did, so its times alone would link it."""
    held = job(1, end=10 * HOUR, wall=5 * HOUR, cores=8, fate="cancelled")
    stray = job(2, end=10 * HOUR + 100, wall=5 * HOUR, cores=8)
    site = Site(held, stray)
    site.forwarded.remove(site.of(stray))
    if is_spooled:  # Swapped, so that only the directory can tell.
        site.work_dirs[1], site.work_dirs[2] = site.work_dirs[2], site.work_dirs[1]
    else:
        site.work_dirs = {}
    site.write()
    history = re.sub(r'GridJobId = ".*/1"', "GridJobId = undefined", Path("history").read_text())
    Path("history").write_text(history)
    if is_spooled:
        edit("sacct.psv", "/var/lib/condor-ce/", "/mnt/entrypoint/")
    else:
        edit("history", site.of(held).work_dir, "/home/osg01")
    expected = ["outside_history", "matched"] if is_spooled else ["matched", "missing_in_gracc"]
    assert causes(checked(), held, stray) == expected


def test_a_job_that_was_held_until_after_the_dump_counts_once():
    held = job(1, cores=8, fate="cancelled")
    site = Site(held)
    site.of(held).ad.end += 5 * DAY
    site.write()
    assert checked().status == "ok"
    assert cli_json("sql", "SELECT sum(core_hours) AS hours FROM site_jobs") == [{"hours": 36 + 8}]


@pytest.mark.parametrize("is_given", [True, False])
def test_the_old_probes_documents_match_by_number(is_given, load):
    runs = [job(7, end=9 * HOUR), job(7, end=12 * HOUR)]
    idle = replace(job(8, cores=8), start=0, wall=0, fate="never started")
    lost, wrong = job(9, end=14 * HOUR), job(10, end=15 * HOUR, cores=4)
    jobs = sorted([*days_of(-1, 0, 1), *runs, idle, lost, wrong], key=lambda each: each.submit)
    slurm.write_dump(Path("sacct.psv"), jobs)
    if is_given:  # A dump need not name its cluster.
        edit("sacct.psv", f"|{slurm.CLUSTER}|", "||")
    Path("corehours.toml").write_text('[sources.campus]\npath = "sacct.psv"\n')
    sent = {
        id(idle): replace(idle, start=idle.end, cores=1, cpu=0),
        id(wrong): replace(wrong, cores=2),
    }
    documents = [gracc.from_slurm(sent.get(id(each), each)) for each in jobs if each is not lost]
    # Another site has the same numbers, and a cluster of the same name.
    others = (replace(j, start=j.start + 9, end=j.end + 9) for j in jobs if j.start)
    documents += (gracc.from_slurm(each, "slurm:other.example.org") for each in others)
    location = load(documents)
    result = checked(gracc=location, probes=[gracc.SLURM_PROBE] * is_given)
    found = {f["job_id"]: (f["cause"], f["gracc_id"]) for f in result.findings.to_pylist()}
    whole_id = gracc.from_slurm(wrong)["GlobalJobId"]
    assert (found.pop("10"), found.pop("9")[0], found) == (
        ("cores_differ", whole_id),
        "missing_in_gracc",
        {},
    )
    assert (result.days[0].probes, result.days[0].gracc.jobs) == ([gracc.SLURM_PROBE], 16)
    if not is_given:
        [explained] = cli_json("explain", whole_id, "--gracc", location)
        assert (explained["job_id"], explained["cause"]) == ("10", "cores_differ")


@pytest.mark.parametrize("config", [VIA, HOSTED])
@pytest.mark.parametrize(("cores", "unexplained"), [(24, 0), (128, 9 * (128 - 24))])
def test_an_earlier_run_is_credited_with_the_cores_of_the_last(config, cores, unexplained):
    first = job(1, end=10 * HOUR, wall=9 * HOUR, cores=cores)
    last = job(1, end=11 * HOUR, wall=HOUR - 20, cores=24, submit=first.end)
    whole = replace(last, submit=first.submit, start=first.start, wall=last.end - first.start)
    site = Site(whole)
    site.lines = [first, last, *(each for each in site.lines if each is not whole)]
    site.write(config)
    text = Path("sacct.psv").read_text()
    Path("sacct.psv").write_text(text.replace("COMPLETED", "REQUEUED", 1))
    result = checked()
    [day] = result.days
    assert (day.status == "drift", day.unexplained_core_hours) == (bool(unexplained), unexplained)
    assert "entrypoint to GRACC" not in result.findings["note"].to_pylist()


def test_lost_jobs_that_ran_through_several_polls_are_not_excused_as_unseen():
    lines = [job(n, end=HOUR + n * 900, wall=280, cores=64, fate="removed") for n in range(1, 40)]
    site = Site(*lines)
    site.write(HOSTED, unsent=[site.of(line) for line in lines])
    assert checked().days[0].status == "drift"

import csv
import json
import math
import random
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from evalys.jobset import JobSet
from hypothesis import given, settings
from hypothesis import strategies as st

import corehours
from corehours.schedulers.queues import Queue
from corehours.scheduling.policy import POLICIES
from corehours.scheduling.simulation import simulate
from corehours.scheduling.workload import Workload
from tests.helpers import GRIDENGINE, HOUR, cli, cli_json, job, public_sample


def workload_of(jobs):
    """Each job is (submit, run, cores, spare seconds in its request, queue)."""
    submit, run, cores, spare, queue = (
        np.array(column, float) for column in zip(*jobs, strict=True)
    )
    unknown = np.full(len(jobs), np.nan)
    return Workload.of(
        pa.array(map(str, range(len(jobs)))), pa.array(f"q{q:.0f}" for q in queue),
        submit=submit, start=unknown, run=run, cores=cores, requested_seconds=run + spare, memory_mb=unknown,
    )  # fmt: skip


def jobs_on(queues):
    one = st.tuples(
        st.integers(0, 60),
        st.integers(1, 40),
        st.integers(1, 7),
        st.sampled_from([0, 5, 50]),
        st.integers(0, queues - 1),
    )
    return st.lists(one, min_size=1, max_size=40).map(workload_of)


@settings(max_examples=300)
@given(jobs_on(2), st.sampled_from([None, *POLICIES.values()]), st.booleans())
def test_no_queue_is_over_capacity_and_no_job_starts_before_its_submission(
    workload, policy, backfills
):
    queues = [Queue("q0", 6), Queue("q1", 4)]
    start, placed = simulate(workload, queues, policy, backfills=backfills, refresh_seconds=10)
    assert (np.isnan(start) == (placed < 0)).all()
    assert (start >= workload.submit)[placed >= 0].all()
    assert policy is None or ((placed < 0) == (workload.cores > 6)).all()
    for number, queue in enumerate(queues):
        here = placed == number
        assert all(
            workload.cores[here & (start <= t) & (t < start + workload.run)].sum() <= queue.cpus
            for t in start[here]
        )
        assert backfills or (np.diff(start[here]) >= 0).all()


@settings(max_examples=300)
@given(jobs_on(1))
def test_backfilling_never_delays_the_reserved_job(workload):
    start, _ = simulate(workload, [Queue("q0", 7)], None, backfills=True, refresh_seconds=0)
    order, planned_end = np.arange(len(start)), start + workload.requested_seconds
    for head in order:
        first_since = max(workload.submit[head], start[:head].max(initial=0))
        running = ((start < first_since) | (order < head)) & (start + workload.run > first_since)
        reserved = min(
            moment
            for moment in [first_since, *planned_end[running]]
            if workload.cores[running & (planned_end > moment)].sum() + workload.cores[head] <= 7
        )
        assert start[head] <= reserved


def test_easy_starts_a_short_job_in_a_hole_where_fcfs_waits():
    workload = workload_of([(0, 10, 3, 0, 0), (1, 10, 4, 0, 0), (2, 20, 1, 0, 0), (3, 7, 1, 0, 0)])
    starts = [
        simulate(workload, [Queue("q0", 4)], None, backfills=b, refresh_seconds=0)[0].tolist()
        for b in (False, True)
    ]
    assert starts == [[0, 10, 20, 20], [0, 10, 20, 3]]


@pytest.mark.parametrize("policy", POLICIES.values())
def test_a_policy_sees_only_what_was_known_at_submission(policy):
    rng = random.Random(1)
    jobs = [(n * 3, rng.randint(1, 60), rng.randint(1, 3), 0, 0) for n in range(200)]
    runs = [workload_of(jobs), workload_of(jobs[:120])]
    runs[1].run[-1] = 1
    placed = [
        simulate(w, [Queue("a", 8), Queue("b", 6)], policy, backfills=True, refresh_seconds=0)[1][
            :120
        ].tolist()
        for w in runs
    ]
    assert placed[0] == placed[1]


def test_a_replay_of_the_lake_reports_each_policy_and_how_true_it_is():
    corehours.ingest(
        GRIDENGINE.write(
            [job(1, end=2 * HOUR), job(2, end=3 * HOUR, submit=job(1, end=2 * HOUR).submit)]
        )
    )
    ran = cli("replay", "--out", "out", "--html", "page.html", "--format", "json")
    actual, recorded, *others = ran.json
    assert (
        actual["mean_wait_seconds"],
        recorded["mean_wait_seconds"],
        recorded["start_error_seconds"],
    ) == (1860, 1800, 60)
    assert (
        recorded["bounded_slowdown"],
        recorded["percent_utilisation"],
        recorded["p95_wait_seconds"],
    ) == (1.5, 100, 3420)
    assert [row["policy"] for row in others] == ["rotation", "star", "free-cores"]
    assert Path("page.html").read_text().count("<svg") == 2
    assert (
        cli_json(
            "distance", "out/actual_jobs.csv", "out/recorded_jobs.csv", "--type", "mean_lateness"
        )
        == -60
    )


def test_exports_feed_replay_distance_and_evalys():
    corehours.ingest(GRIDENGINE.write(GRIDENGINE.jobs(days=2, per_day=150)))
    for kind in ("swf", "batsim-workload", "batsim-jobs"):
        assert cli("export", "--as", kind, "--out", kind).status == 0
    from_lake = cli_json("replay", "--out", "out")
    assert [row["jobs"] for row in cli_json("replay", "swf")] == [row["jobs"] for row in from_lake]
    assert cli_json("replay", "swf")[0] == from_lake[0]
    assert cli_json("distance", "batsim-jobs", "out/actual_jobs.csv") == 0
    batsim = json.loads(Path("batsim-workload").read_text())
    assert len(batsim["jobs"]) == from_lake[0]["jobs"]
    assert all(
        each["walltime"] > batsim["profiles"][each["profile"]]["delay"] for each in batsim["jobs"]
    )
    jobs = JobSet.from_csv("out/star_jobs.csv")
    assert jobs.df["proc_alloc"].tolist() == jobs.df["requested_number_of_resources"].tolist()
    assert jobs.df["waiting_time"].mean() == pytest.approx(from_lake[3]["mean_wait_seconds"])


def test_rows_of_totals_do_not_change_a_replay():
    jobs = (
        "job_id,submission_time,requested_number_of_resources,execution_time\n1,0,2,10\n2,1,2,5\n"
    )
    queues = "queue,cpus\nall,2\nsmall,1\n"

    def replay(jobs, queues):
        Path("jobs.csv").write_text(jobs)
        Path("queues.csv").write_text(queues)
        return cli_json("replay", "jobs.csv", "--queues", "queues.csv")

    assert replay(jobs + "Total,,4,15\n", queues + "Total,3\n") == replay(jobs, queues)


def test_a_public_swf_file():
    ran = cli("replay", public_sample("hpc2n.swf"), "--policy", "recorded", "--format", "json")
    assert (ran.json[0]["jobs"], "240" in ran.err) == (ran.json[1]["jobs"], True)


def test_the_evalys_workload_is_scheduled_nearly_as_batsims_easy_does():
    theirs = public_sample("easy_jobs.csv")
    cli("replay", theirs, "--policy", "recorded", "--out", "out")
    assert cli_json("distance", theirs, "out/recorded_jobs.csv") == pytest.approx(403.44, abs=0.01)
    ours, batsims = (
        JobSet.from_csv(str(path)).df.set_index("jobID")["starting_time"]
        for path in ("out/recorded_jobs.csv", theirs)
    )
    assert ((ours - batsims).abs() < 0.01).sum() == 725


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize(
    ("other", "expected"),
    [
        ("conservative", [220.531019596, 269.076445, 1.47689622323e-06]),
        ("inertial_shutdown", [9718.57492055, 220593.844191, 0.00275678557515]),
    ],
)
def test_the_published_distances(other, expected, shuffled):
    header, *rows = public_sample(f"{other}_jobs.csv").read_text().splitlines(keepends=True)
    if shuffled:
        random.Random(1).shuffle(rows)
    Path("b.csv").write_text(header + "".join(rows))
    types = ["euclidean", "lateness", "normalized_euclidean"]
    found = cli("distance", public_sample("easy_jobs.csv"), "b.csv", "--type", *types).json
    assert found == {
        "finish_time": pytest.approx(dict(zip(types, expected, strict=True)), rel=1e-9)
    }


def test_batsim_2s_column_order():
    path = public_sample("v2_alphabetical_jobs.csv")
    assert (
        "nothing to compare" in cli("distance", path, path).err
    )  # All its jobs hit their walltime.
    Path("a.csv").write_text(path.read_text().replace(",0,", ",1,"))
    Path("b.csv").write_text(Path("a.csv").read_text().replace(",7.000030,", ",9.000030,"))
    assert cli("distance", "a.csv", "b.csv").json == pytest.approx(2)


def schedule(
    name, rows, header=("job_id", "success", "submission_time", "starting_time", "finish_time")
):
    with open(name, "w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return name


def test_distance_by_hand_whatever_the_ids_look_like_and_wherever_time_starts():
    for origin in (0, 1_700_000_000):
        a = schedule(
            "a.csv",
            [
                (name, 1, origin, origin, origin + end)
                for name, end in (("w0!1", 3), ("2:s3", 4), ("2#1", 0))
            ],
        )
        b = schedule(
            "b.csv",
            [
                (name, ok, origin, origin, origin + end)
                for name, ok, end in (("2#1", 0, 9), ("2", 1, 8), ("1", 1, 6))
            ],
            ("jobID", "success", "submission_time", "starting_time", "finish_time"),
        )
        ran = cli("distance", a, b, "--all")
        assert ran.json["finish_time"] == {
            "euclidean": 5,
            "lateness": 7,
            "normalized_euclidean": 25 / 50,
            "mean_lateness": 3.5,
        }
        assert (list(ran.json), "Left out 1 job" in ran.err) == (
            ["submission_time", "starting_time", "finish_time"],
            True,
        )
    assert math.isclose(float(cli("distance", "--field", "finish_time", a, b).out), 5)


@pytest.mark.parametrize(
    ("rows", "options", "words"),
    [
        ([(1, 1, 0, 0, 1), (3, 1, 0, 0, 1)], "", "1 only in a.csv (2); 1 only in b.csv (3)"),
        ([(1, 0, 0, 0, 1), (2, 0, 0, 0, 1)], "", "nothing to compare"),
        ([(1, 1, 0, 0, 1), (2, 1, 0, 0, 1), (2, 1, 0, 0, 1)], "", "occurs twice"),
        ([(1, 1, 0, 0, 1), (2, 1, 0, 0, "")], "", "job 2 succeeded but has no finish_time"),
        ([], "--type euclidian", "Did you mean 'euclidean'?"),
    ],
)
def test_schedules_that_cannot_be_compared(rows, options, words):
    ran = cli(
        "distance",
        schedule("a.csv", [(1, 1, 0, 0, 1), (2, 1, 0, 0, 1)]),
        schedule("b.csv", rows),
        *options.split(),
    )
    assert (ran.status, ran.out, words in ran.err) == (2, "", True)


def test_distance_counts_every_job_that_it_leaves_out():
    a = schedule("a.csv", [(n, ok, 0, 0, 1) for n, ok in enumerate((1, 1, 0, 0))])
    b = schedule("b.csv", [(n, ok, 0, 0, 4) for n, ok in enumerate((1, 0, 0, 0))])
    ran = cli("distance", a, b)
    assert ran.json == 3
    assert "1 job that succeeded in only one file" in ran.err
    assert "2 jobs that succeeded in neither file" in ran.err


def test_an_exported_workload_has_no_delay_of_zero():
    corehours.ingest(GRIDENGINE.write([job(1, wall=0), job(2)]))
    assert cli("export", "--as", "batsim-workload", "--out", "workload.json").status == 0
    batsim = json.loads(Path("workload.json").read_text())
    delays = [batsim["profiles"][each["profile"]]["delay"] for each in batsim["jobs"]]
    assert sorted(delays) == [0.001, HOUR]

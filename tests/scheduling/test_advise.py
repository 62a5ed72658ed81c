import json
import os
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest

import corehours
from corehours.schedulers.queues import Queue, Request
from corehours.scheduling import advice
from corehours.scheduling.policy import Star
from tests.helpers import GRIDENGINE, PROGRAM, ROOT, cli, cli_json, job
from tests.services import HOME, require

HEADER = "queue,cpus,waiting_jobs,mean_run_seconds,estimated_wait_seconds,max_seconds\n"
WORKED = HEADER + "short,4,2,1200,60,7200\nlong,8,1,7200,300,86400\n"


def advise(queues, *arguments):
    Path("queues.csv").write_text(queues)
    return cli_json("advise", "--queues", "queues.csv", *arguments)


def queues_of(rows):
    return [row["queue"] for row in rows]


def test_the_worked_example():
    Path("jobs.csv").write_text(
        "job_id,files,files_per_hour\n"
        + "".join(f"{n + 1},{files},10\n" for n, files in enumerate([10, 10, 10, 30, 10, 300]))
    )
    rows = advise(WORKED, "--jobs", "jobs.csv", "--why")
    assert [(row["queue"], row["score"], row["score_after"]) for row in rows] == [
        ("short", 660, 1560), ("long", 1200, 1650), ("short", 1560, 2460), ("long", 1650, 3000), ("short", 2460, 3360), (None, None, None),
    ]  # fmt: skip
    assert rows[3]["why"] == {"short": "10,800 s is over its limit of 7,200 s", "long": 1650}
    assert (
        "No queue fits 1 job: 6"
        in cli("advise", "--queues", "queues.csv", "--jobs", "jobs.csv").err
    )


def test_jobs_of_unknown_length_add_the_mean_run_time():
    rows = advise(WORKED, "-n", 5)
    assert queues_of(rows) == ["short", "short", "long", "short", "short"]
    assert (rows[4]["score_after"], rows[2]["score_after"]) == (1860, 2100)


def test_tied_queues_share_jobs_evenly():
    assert Counter(
        queues_of(advise(HEADER + "a,4,0,0,0,\nb,4,0,0,0,\nc,4,0,0,0,\n", "-n", 9))
    ) == dict.fromkeys("abc", 3)


def test_a_queue_without_data_or_cpus_never_wins_and_no_data_at_all_means_rotation():
    blind = HEADER + "blind,4,0,-1,-1,\nempty,0,0,5,0,\n"
    assert set(queues_of(advise(blind + "busy,4,900,1200,60,\n", "-n", 4))) == {"busy"}
    rows = advise(blind + "also,4,,,,\n", "-n", 4)
    assert (queues_of(rows), {row["score"] for row in rows}) == (["blind", "also"] * 2, {None})


def test_memory_and_cores_must_fit():
    queues = "queue,cpus,max_memory_mb,max_cores\nsmall,64,2000,\nnarrow,64,,4\ntiny,2,,\n"
    assert queues_of(
        advise(queues, "--cores", 8) + advise(queues, "--cores", 3, "--memory-mb", 4000)
    ) == ["small", "narrow"]


def test_a_refresh_does_not_count_placed_jobs_twice():
    waiting = iter(range(9))

    def monitor():
        return [
            Queue(
                "q", 1, waiting_jobs=next(waiting), mean_run_seconds=100, estimated_wait_seconds=0
            )
        ]

    rows = advice.advise(
        [(n, Request(100)) for n in "abc"], monitor, Star, {}, refresh_seconds=1e-9
    )
    assert [row["score"] for row in rows] == [100, 200, 300]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffQueues today\r\n\r\n"
        + WORKED.upper()
        .replace("_", " ")
        .replace(",", ";")
        .replace("1200", "1200,0")
        .replace("\n", "\r\n")
        + ";;;;;\r\n",
        WORKED.replace(",", "\t"),
        WORKED.replace(",", ", ").replace("\n", ",\n"),
        (WORKED + ",,,,,\nGrand total:,12,,#DIV/0!,,\n,,,,,\n").replace(",", ";"),
    ],
)
def test_a_queue_file_as_people_save_it(text):
    assert [row["score"] for row in advise(text, "-n", 3)] == [660, 960, 1200]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (WORKED.replace("cpus", "cores"), "no column cpus"),
        (WORKED.replace("1200", "20 min"), "row 1: mean_run_seconds is '20 min'"),
        (WORKED.replace(",", ";").replace("1200", "1,200"), "'1,200'"),
        (WORKED.replace(",", ";").replace("1200", "1.200"), "'1.200'"),
        (HEADER, "lists no queue"),
        (WORKED.replace("long", "short"), "twice"),
        (WORKED + "Total,20,0,1,0,\n", "ends with a row named 'Total'"),
    ],
)
def test_a_bad_queue_file_is_named(text, words):
    Path("queues.csv").write_text(text)
    ran = cli("advise", "--queues", "queues.csv")
    assert (ran.status, words in ran.err) == (2, True)


def test_a_row_of_totals_is_neither_a_queue_nor_a_job():
    Path("jobs.csv").write_text("job_id,seconds\n1,100\n2,200\nTOTAL,300\n")
    rows = advise(WORKED + "Total,12,3,,,\n", "--jobs", "jobs.csv", "--why")
    assert [(row["job_id"], *row["why"]) for row in rows] == [(n, "short", "long") for n in "12"]


def test_a_queue_may_be_named_total_if_it_is_not_the_last():
    assert queues_of(advise(WORKED.replace("short", "total"))) == ["total"]


def test_a_misnamed_column_is_not_ignored_silently():
    Path("queues.csv").write_text("queue,cpus,max_walltime\nq,4,60\n")
    assert "Ignoring max_walltime" in cli("advise", "--queues", "queues.csv").err
    Path("queues.csv").write_text("queue,cpus,max_second\nq,4,60\n")
    ran = cli("advise", "--queues", "queues.csv")
    assert (ran.status, "Did you mean 'max_seconds'?" in ran.err) == (2, True)


def test_history_alone_says_that_it_is_blind_and_shows_observed_waits(monkeypatch):
    monkeypatch.delenv("SGE_ROOT", raising=False)
    corehours.ingest(GRIDENGINE.write([job(1), job(2, queue="slow.q", submit=job(2).start - 900)]))
    ran = cli("advise", "--format", "json")
    assert "cannot see the jobs waiting now" in ran.err
    assert [ran.json[0][name] for name in ("queue", "score", "wait_p50_seconds")] == [
        "all.q",
        60,
        60,
    ]


@pytest.mark.service
def test_qstat_of_a_real_grid_engine():
    daemons = HOME / "gridengine"
    require(
        (daemons / ".installed").exists() and os.geteuid() == 0 and shutil.which("ip"),
        "Grid Engine's daemons, and root",
    )
    corehours.ingest(
        GRIDENGINE.write([job(1, queue="short.q", wall=1000), job(2, queue="long.q", wall=4000)])
    )
    advise = f"{PROGRAM} advise --why --format json --seconds 60 > a.json; {PROGRAM} advise --format json --seconds 7200 > b.json"
    # Its daemons listen on every interface, so they get a network of their own, with only loopback.
    isolated = ["unshare", "--net", "--uts", "--pid", "--fork", "--mount-proc", "--kill-child"]
    subprocess.run(
        [*isolated, "bash", ROOT / "tests/services/gridengine.sh", daemons, advise],
        check=True,
        timeout=150,
    )
    [short], [long] = (json.loads(Path(name).read_text()) for name in ("a.json", "b.json"))
    # Three tasks wait for short.q, and one job for either queue; the held one does not count.
    assert short["why"] == {"long.q": 60 + 0.5 * 4000 / 2, "short.q": 60 + 3.5 * 1000 / 4}
    assert (short["queue"], long["queue"]) == ("short.q", "long.q")

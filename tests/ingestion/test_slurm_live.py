"""Against a real Slurm cluster. Each test starts with the same jobs, which ended ten days ago."""

import os
import shutil
import time
from datetime import timedelta
from pathlib import Path

import pytest

import corehours
from corehours import config
from corehours.core import periods
from corehours.core.errors import CorehoursError, RetryableError
from corehours.ingestion import run as ingestion
from corehours.ingestion.progress import Progress
from corehours.lake.coverage_store import read_ledgers
from corehours.lake.layout import Lake
from corehours.operations import steps
from corehours.schedulers.reader import UnusableError
from corehours.schedulers.slurm.command import FIELDS
from tests.helpers import DAY, HOUR, HTCONDOR, cli, cli_json, contents, count, export, job, select
from tests.services import slurm

pytestmark = pytest.mark.service

AGE = 10 * DAY
RUNS = 8
FORGERY = "a|b\n999|999|campus|alice|COMPLETED|1799075004\n\nJobID|User|State|End"
BUSY = "sh -c 'i=0; while [ $i -lt 100000 ]; do i=$((i+1)); done'"


@pytest.fixture(scope="module")
def running_cluster():
    with slurm.running() as cluster:
        cluster.submit("sleep 1", "-c3", "-J", FORGERY, "--comment", "x\n7|", user="alice")
        cluster.submit(f"srun {BUSY}; sleep 2", "-J", "steps")
        cluster.submit("sleep 1", "--array=1-2", "-c2")
        cluster.submit("exit 3", user="alice")
        cluster.run("scancel", cluster.submit("true", "--hold", "-J", "held"))
        requeued = cluster.submit("[ $SLURM_RESTART_COUNT ] || sleep 60; sleep 1", "-J", "twice")
        cluster.wait_until(requeued, "RUNNING")
        time.sleep(1)
        cluster.run("scontrol", "requeue", requeued)
        cluster.wait_until(requeued, "PENDING")
        cluster.run("scontrol", "update", f"job={requeued}", "StartTime=now")
        cluster.drain()
        cluster.move_back(AGE)
        for table in ("job", "step"):
            cluster.sql(f"CREATE TABLE first_{table}s AS SELECT * FROM campus_{table}_table")
        yield cluster


@pytest.fixture
def cluster(running_cluster, monkeypatch):
    running_cluster.run("scancel", "--user=osg01")
    running_cluster.drain()
    for table in ("job", "step"):
        name = f"campus_{table}_table"
        running_cluster.sql(f"DELETE FROM {name}; INSERT INTO {name} SELECT * FROM first_{table}s")
    put_on_path(monkeypatch, running_cluster.commands())
    monkeypatch.setattr("corehours.ingestion.live.database._FIRST_REACH", timedelta(11))
    monkeypatch.setattr("corehours.schedulers.slurm.query._SETTLING_SECONDS", 0)
    configure()
    return running_cluster


def put_on_path(monkeypatch, folder):
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")


def act_as_ordinary_user(cluster, monkeypatch):
    """Slurm's commands really run as `daemon`, whom this host knows too."""
    put_on_path(monkeypatch, cluster.commands("daemon"))
    monkeypatch.setattr("os.getuid", lambda: slurm.USERS["daemon"])


def before_sacct(cluster, monkeypatch, script):
    """For what the real one cannot be made to do."""
    (wrapper := Path("bin/sacct").absolute()).parent.mkdir(exist_ok=True)
    wrapper.write_text(f'#!/bin/sh\n{script}\nexec {cluster.commands()}/sacct "$@"\n')
    wrapper.chmod(0o755)
    put_on_path(monkeypatch, wrapper.parent)


def configure(more="", name=slurm.NAME):
    Path("corehours.toml").write_text(f'[sources.hpc]\nslurm = "{name}"\n{more}\n')


def ledger(source="hpc"):
    return read_ledgers(Lake("lake"), source).get("")


def covered(source="hpc"):
    """In epoch seconds."""
    return [[time // 1000 for time in span] for span in getattr(ledger(source), "covered", ())]


def ends(cluster, jobs="true"):
    listed = cluster.sql(f"SELECT time_end FROM campus_job_table WHERE {jobs}")
    return sorted(map(int, listed.split()))


def day_of(seconds):
    return periods.from_ms(seconds * 1000).date()


def test_core_seconds_by_user_are_sreports(cluster, monkeypatch):
    for name, value in (("SACCT_FORMAT", "User"), ("SLURM_TIME_FORMAT", "relative"), ("TZ", "X-9")):
        monkeypatch.setenv(name, value)
    began, result = int(time.time()), corehours.ingest()
    assert (result.new_jobs, result.rejects, result.warnings) == (RUNS, 0, [])

    first, last = (day_of(began - AGE + days * DAY) for days in (-1, 1))
    cluster.sql(f"UPDATE campus_event_table SET time_start = {began - 2 * AGE}")
    cluster.run("sacctmgr", "-i", "rollup", first, last)
    report = cluster.run(
        *("sreport", "-nP", "-t", "seconds", "cluster", "UserUtilizationByAccount"),
        *(f"start={first}", f"end={last}", "format=Login,Used"),
    )
    ours = cli_json("sql", "SELECT owner, sum(wall_seconds * cores) AS used FROM jobs GROUP BY 1")
    assert {f"{row['owner']}|{row['used']:.0f}" for row in ours} == set(report.splitlines())
    assert len(ours) == 2

    [(start, end)] = covered()
    assert (start, began <= end <= time.time()) == (ends(cluster)[0], True)
    assert select("status", where="command = 'twice'") == [("completed",), ("requeued",)]
    assert select("status, core_hours", where="command = 'held'") == [("removed", 0)]


def test_names_shift_nothing_and_the_rows_are_those_of_a_dump(cluster):
    configure('attributes = ["Comment", "qos"]')
    corehours.ingest()
    named = select("command, attributes['Comment'], cores", where="command LIKE 'a|%'")
    assert named == [(FORGERY, "x\n7|", 3)]

    plain = cluster.sql("SELECT group_concat(id_job) FROM campus_job_table WHERE id_job > 1")
    dump = cluster.run("sacct", "-aPD", "--noconvert", "-j", plain, "-o", FIELDS)
    Path("dump").write_text(dump + "\n")
    corehours.ingest("dump", source="dump", lake="dumped")
    columns = "* EXCLUDE (source, attributes, file, file_id, file_offset)"
    assert select(columns, where="job_id <> '1'") == select(columns, "dumped")


def test_steps_that_ended_before_the_window_still_count(cluster):
    cluster.sql(f"UPDATE campus_step_table SET time_end = time_end - {2 * DAY} WHERE id_step = 0")
    corehours.ingest()
    [(cpu_seconds,)] = select("cpu_seconds", where="command = 'steps'")
    spent = "user_sec + sys_sec + (user_usec + sys_usec) / 1e6"
    assert cpu_seconds >= float(cluster.sql(f"SELECT max({spent}) FROM campus_step_table")) > 0.02


def test_it_resumes_and_finds_an_end_that_lies_in_covered_time(cluster):
    suspended = cluster.submit("sleep 60")
    cluster.wait_until(suspended, "RUNNING")
    cluster.run("scontrol", "suspend", suspended)
    cluster.deliver()
    time.sleep(1.1)
    assert corehours.ingest().new_jobs == RUNS
    [(_, was_covered_until)] = covered()
    assert corehours.ingest().sources["hpc"].records == 0

    cluster.run("scancel", suspended)
    cluster.submit("true")
    cluster.drain()
    assert ends(cluster, f"id_job = {suspended}")[0] < was_covered_until
    result = corehours.ingest()
    assert (result.sources["hpc"].records, result.new_jobs, len(covered())) == (2, 2, 1)


def test_a_new_jobs_usage_waits_for_all_its_steps(cluster, monkeypatch):
    monkeypatch.setattr("corehours.schedulers.slurm.query._SETTLING_SECONDS", AGE + HOUR)
    cluster.sql("UPDATE campus_step_table SET tres_usage_in_tot = '', user_usec = 0 WHERE !id_step")
    corehours.ingest()
    assert (select("cpu_seconds", where="command = 'steps'"), covered()) == ([(None,)], [])
    cluster.sql("REPLACE INTO campus_step_table SELECT * FROM first_steps")
    corehours.ingest()
    assert count(where="command = 'steps' AND cpu_seconds > 0.02") == 1


def test_jobs_that_end_while_slurmdbd_is_down_are_not_passed_over(cluster):
    corehours.ingest()
    before = covered()
    with cluster.without_slurmdbd():
        cluster.wait_until(cluster.submit("true"), "")
        with pytest.raises(RetryableError, match="Connection refused"):
            corehours.ingest()
        time.sleep(1)
    # slurmdbd is back, and slurmctld waits some seconds before it tries again.
    corehours.ingest()
    assert covered() == before if count() == RUNS else count() == RUNS + 1
    cluster.deliver()
    corehours.ingest()
    assert (count(), len(covered())) == (RUNS + 1, 1)
    assert covered()[0][1] > ends(cluster)[-1]


def test_without_slurmctld_it_covers_up_to_the_last_end(cluster):
    configure("timeout_seconds = 1")
    with cluster.stalled("slurmctld"):
        [warning] = corehours.ingest().warnings
    assert "may still hold records" in warning
    assert (count(), covered()) == (RUNS, [[ends(cluster)[0], ends(cluster)[-1]]])


def test_a_stalled_slurmdbd_holds_up_no_other_source(cluster):
    configure('timeout_seconds = 1\n[sources.spool]\npath = "history"')
    HTCONDOR.write([job(1)])
    with cluster.stalled("slurmdbd"):
        ran = cli("ingest")
    assert (ran.status, count(), covered()) == (2, 1, [])
    assert "within 1 s" in ran.err


def test_a_user_who_sees_only_their_own_jobs_is_told_so(cluster, monkeypatch):
    act_as_ordinary_user(cluster, monkeypatch)
    ran = cli("ingest")
    assert (ran.status, count(), covered()) == (2, 0, [])
    remedy = ran.err.split("`")[1]
    assert remedy == "sacctmgr modify user daemon set AdminLevel=Operator"
    cluster.run(*remedy.split(), "-i")
    try:
        assert corehours.ingest().new_jobs == RUNS
    finally:
        cluster.run(*remedy.replace("Operator", "None").split(), "-i")


def test_where_the_settings_cannot_be_trusted_a_strangers_job_is_the_proof(cluster, monkeypatch):
    monkeypatch.setattr("corehours.schedulers.slurm.access._LAST_TO_SHOW_ITS_PRIVACY", (0, 0))
    act_as_ordinary_user(cluster, monkeypatch)
    coordinator = "coordinator", "account=science", "names=daemon"
    cluster.run("sacctmgr", "-i", "add", *coordinator)
    try:
        assert "no jobs but their own" in cli("ingest").err
    finally:
        cluster.run("sacctmgr", "-i", "remove", *coordinator)
    with cluster.slurmdbd_with(PrivateData="usage"):
        assert corehours.ingest().new_jobs == RUNS


def test_a_limit_on_the_range_of_queries_is_kept_to(cluster, monkeypatch):
    act_as_ordinary_user(cluster, monkeypatch)
    with cluster.slurmdbd_with(PrivateData="usage", MaxQueryTimeRange="13:00:00"):
        assert corehours.ingest().new_jobs == RUNS
    assert len(covered()) == 1


def test_an_answer_that_is_too_large_is_asked_for_in_parts(cluster, monkeypatch):
    refusal = "echo 'sacct: error: Query result exceeds size limit' >&2; exit 0"
    before_sacct(cluster, monkeypatch, f'case "$*" in *--jobs=*,*,*) {refusal};; esac')
    assert corehours.ingest().new_jobs == RUNS


@pytest.mark.parametrize(
    ("name", "more", "said"),
    [
        ("campos", "", "Did you mean 'campus'?"),
        (slurm.NAME, 'attributes = ["Comm"]', "Unknown sacct field in [sources.hpc]: 'Comm'"),
        (slurm.NAME, 'path = "dumps"', "both `path` and `slurm`"),
    ],
)
def test_a_mistake_in_the_config_is_named(cluster, name, more, said):
    configure(more, name)
    ran = cli("ingest")
    assert (ran.status, said in ran.err, count()) == (2, True, 0)


def test_missing_commands_and_accounting_that_is_off_are_named(cluster, monkeypatch):
    settings = cluster.file("/etc/slurm/slurm.conf").read_text()
    cluster.file("/tmp/off.conf").write_text(settings.replace("AccountingStor", "# "))
    monkeypatch.setenv("SLURM_CONF", "/tmp/off.conf")
    assert "accounting is switched off" in cli("ingest").err
    monkeypatch.setenv("PATH", os.devnull)
    assert "Put Slurm's commands on the PATH" in cli("ingest").err


@pytest.mark.parametrize("table", ["step", "job"])
def test_a_broken_database_is_not_taken_for_an_idle_one(cluster, monkeypatch, table):
    """sacct then prints no job and no error. The table goes after the first jobs have been read."""
    cluster.move_back(-5 * DAY, "id_job = 1")

    def break_it():
        if progress.done and not cluster.sql("SHOW TABLES LIKE 'away'"):
            cluster.sql(f"RENAME TABLE campus_{table}_table TO away")

    progress = Progress(should_stop=break_it)
    try:
        [error] = ingestion.ingest(config.load(), progress=progress).errors
    finally:
        cluster.sql(f"RENAME TABLE away TO campus_{table}_table")
    assert "errors of its database" in str(error)
    assert (count(), covered()[0][1] <= ends(cluster)[-1]) == (RUNS - 1, True)
    assert (corehours.ingest().new_jobs, len(covered())) == (1, 1)


def test_a_reading_that_is_stopped_keeps_its_rounds(cluster, monkeypatch):
    monkeypatch.setattr("corehours.ingestion.live.database._ROUND_SECONDS", 0)
    cluster.move_back(-5 * DAY, "id_job = 1")

    def interrupt():
        if count():
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ingestion.ingest(config.load(), progress=Progress(should_stop=interrupt))
    assert (count(), covered()[0][1] <= ends(cluster)[-1]) == (RUNS - 1, True)
    monkeypatch.setattr("corehours.ingestion.live.database._ROUND_SECONDS", 60)
    assert (corehours.ingest().sources["hpc"].records, len(covered())) == (1, 1)


def test_a_refusal_of_the_reader_covers_nothing(cluster, monkeypatch):
    def refuse(_):
        raise UnusableError("is refused")

    monkeypatch.setattr("corehours.schedulers.slurm.runs.has_ended", refuse)
    with pytest.raises(CorehoursError, match="slurm:campus is refused"):
        corehours.ingest()
    assert covered() == []


def test_time_before_the_first_job_is_not_known_to_be_idle(cluster):
    [warning] = corehours.ingest(day=day_of(ends(cluster)[0] - 2 * DAY)).warnings
    assert ("shows no job" in warning, covered()) == (True, [])


def test_time_that_may_have_been_purged_is_not_covered(cluster):
    with cluster.slurmdbd_with(PurgeJobAfter="3days"):
        assert corehours.ingest().new_jobs == RUNS
    [(start, end)] = covered()
    assert end - start == pytest.approx(3 * DAY, abs=10)


def test_jobs_that_slurmdbd_has_lost_since_the_last_reading_are_a_gap(cluster, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr("corehours.schedulers.slurm.query._SETTLING_SECONDS", 5 * DAY)
        corehours.ingest()
    [(_, was_covered_until)] = covered()
    cluster.sql("DELETE FROM campus_job_table WHERE id_job > 1")
    cluster.move_back(-8 * DAY)
    assert "gone before it could be read" in corehours.ingest().warnings[-1]
    assert ledger().lost == [[was_covered_until * 1000, ends(cluster)[0] * 1000]]


def test_a_backfill_asks_for_its_week_only_and_covers_that(cluster):
    cluster.move_back(28 * DAY)
    cluster.move_back(7 * DAY, "id_job = 1")
    cluster.move_back(-14 * DAY, "job_name = 'steps'")
    week = periods.Period.week(periods.week_name(day_of(ends(cluster)[1])))
    settings = config.load()

    def land(name, period):
        return ingestion.ingest(settings, source=name, period=period)

    check = steps.begin("hpc", "backfill", week)
    steps.extract(settings, check, land, only_its_bytes=True, recheck=False)
    assert (count(), ledger().covered) == (RUNS - 2, [list(week.milliseconds)])


def test_a_restored_lake_and_a_damaged_one_are_read_again(cluster, monkeypatch):
    cluster.move_back(-5 * DAY, "id_job = 1")
    corehours.ingest(day=day_of(ends(cluster)[0]))
    shutil.copytree("lake", "copy")
    corehours.ingest()
    whole = contents()
    for part in ("state", "spare/state"):
        shutil.copytree(f"lake/{part}/schedds", f"copy/{part}/schedds", dirs_exist_ok=True)
    shutil.rmtree("lake")
    shutil.move("copy", "lake")
    corehours.ingest()
    assert contents() == whole

    monkeypatch.setattr("corehours.ingestion.live.database._FIRST_REACH", timedelta(1))
    for file in Path("lake").glob("**/jobs/**/*.parquet*"):
        file.unlink()
    assert cli("lake", "verify", "--repair").status == 0
    assert (contents(), len(covered()), ledger().lost) == (whole, 1, [])


def test_init_finds_the_cluster_and_the_commands_work_with_it(cluster, monkeypatch):
    monkeypatch.setattr("corehours.ingestion.live.database._FIRST_REACH", timedelta(4))
    cluster.move_back(-7 * DAY)
    Path("corehours.toml").unlink()
    assert "Slurm's cluster campus" in corehours.init().notes[0]
    export([])
    assert (cli("check").status, count()) == (0, RUNS)
    assert cli("source", "rename", "slurm", "hpc").status == 0
    [listed] = cli_json("source", "list")
    assert (listed["source"], listed["read_from"]) == ("hpc", "campus")
    assert corehours.ingest().sources["hpc"].records == 0
    assert cli_json("status")[0]["gaps"] == []
    assert cli_json("sql", "SELECT DISTINCT status FROM verdicts") == [{"status": "ok"}]


def test_advise_counts_the_jobs_that_wait_for_cores(cluster):
    cluster.wait_until(cluster.submit("sleep 60", "-c14", "-t10"), "RUNNING")
    cluster.submit("true", "-c4", "-t10", "--array=1-3", "-J", FORGERY)
    cluster.submit("true", "-c6", "-t10", "-p", "short,long")
    cluster.submit("true", "-c8", "-t10", "--hold")
    cluster.submit("true", "-c8", "-t10", "--begin=now+600")
    [row] = corehours.advise(seconds=60, policy="free-cores", why=True, source=None).rows
    pace = 3600 / 16
    assert row["why"] == {
        "short": 1 + (3 * 4 + 3 - 2 + 1) * pace,
        "long": 1 + (3 - 2 + 1) * pace,
        "closed": "it has no CPUs",
    }
    [row] = corehours.advise(seconds=7200, memory_mb=65000, why=True, source="hpc").rows
    assert "3,600 s" in row["why"]["short"]
    assert "64,000 MB" in row["why"]["long"]

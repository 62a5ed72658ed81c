import csv
import gzip
import io
import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest

import corehours
from corehours import config
from tests.helpers import DAY, GRIDENGINE, HTCONDOR, MONDAY, PROGRAM, cli, cli_json, export, job

pytestmark = pytest.mark.slow


def test_the_demo_finds_its_planted_faults_and_exits_0(monkeypatch):
    monkeypatch.setenv("COREHOURS_LAKE", "real-lake")
    ran = subprocess.run([PROGRAM, "demo"], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert max(map(len, ran.stdout.splitlines())) <= 80
    assert not Path("real-lake").exists()
    again = cli_json("demo")
    causes = {name for day in again if day["status"] != "ok" for name in day["causes"]}
    assert [day["status"] for day in again].count("ok") == len(again) - 4
    assert {"missing_in_gracc", "cores_differ", "duplicate_in_gracc"} < causes
    [slurm] = [day for day in again if day["source"] == "campus" and day["status"] != "ok"]
    assert "Removed jobs that GRACC has with other cores" in " ".join(slurm["diagnosis"])


def test_the_demo_leaves_a_folder_that_is_not_its_own():
    Path("mine").mkdir()
    Path("mine/accounting").write_text("precious")
    assert (cli("demo", "mine").status, Path("mine/accounting").read_text()) == (2, "precious")


def test_init_writes_a_config_whose_comments_are_valid_settings(monkeypatch, tmp_path):
    GRIDENGINE.write([job(1)], "sge/default/common/accounting")
    monkeypatch.setenv("SGE_ROOT", str(tmp_path / "sge"))
    assert (cli("init").status, cli("init").status) == (0, 2)
    assert corehours.ingest(source="cluster").new_jobs == 1
    file = Path("corehours.toml")
    lines = [
        line.removeprefix("# ") if " = " in line or "[s" in line else line
        for line in file.read_text().splitlines()
    ]
    file.write_text("\n".join(line for line in lines if not line.startswith(("schedd", "slurm"))))
    assert config.load().gracc.url == config.PUBLIC_GRACC


def test_reconciles_json_has_the_contracts_names():
    export(HTCONDOR.documents([job(1)]))
    ran = cli(
        "reconcile", HTCONDOR.write([job(1), job(2, wall=1)]), "--day", MONDAY, "--format", "json"
    )
    ends = {"first_end": "2026-03-02T12:00:00Z", "last_end": "2026-03-02T12:00:00Z"}
    expected = {
        "source": "htcondor",
        "day": "2026-03-02",
        "status": "drift",
        "local": {"jobs": 2, "wall_seconds": 3601, "core_hours": 3601 / 3600, **ends},
        "gracc": {"jobs": 1, "wall_seconds": 3600, "core_hours": 1, **ends},
        "unexplained_core_hours": 1 / 3600,
        "causes": {
            "matched": {"jobs": 1, "core_hours": 0},
            "missing_in_gracc": {"jobs": 1, "core_hours": -1 / 3600},
        },
    }
    assert (ran.status, {name: ran.json[0][name] for name in expected}) == (1, expected)
    [row] = csv.DictReader(io.StringIO(cli("reconcile", "--day", MONDAY, "--format", "csv").out))
    assert (row["local_jobs"], row["causes_missing_in_gracc_jobs"]) == ("2", "1")


def test_sql_in_each_format_and_from_a_file():
    corehours.ingest(GRIDENGINE.write([job(1, command="=cmd|x\x1b[2J", cores=2)]))
    Path("q.sql").write_text("SELECT command, -cores AS n, end_time, 1/0 AS x FROM jobs;")
    assert cli_json("sql", "q.sql") == [
        {"command": "=cmd|x\x1b[2J", "n": -2, "end_time": "2026-03-02T12:00:00Z", "x": None}
    ]
    assert (
        cli("sql", "q.sql", "--format", "csv").out.splitlines()[1]
        == "'=cmd|x\x1b[2J,-2,2026-03-02T12:00:00Z,inf"
    )
    assert "=cmd|x\\x1b[2J" in cli("sql", "q.sql").out
    assert cli_json("sql", "FROM rejects") == cli_json("sql", "FROM verdicts") == []
    assert cli_json("sql", "SELECT 1 AS a, 2 AS a") == [{"a": 1, "a_1": 2}]


def test_the_python_api_connects_to_a_lake_at_an_awkward_path():
    lake = Path("it's [a] day=1 *lake")
    corehours.ingest(GRIDENGINE.write([job(1)]), lake=lake, source="2024")
    with corehours.connect(lake) as database:
        assert database.sql("SELECT source, day, core_hours FROM jobs").fetchall() == [
            ("2024", MONDAY, 1)
        ]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("reconcile --day 28/04/2019", "year first"),
        ("reconcile --day 2019-02-30", "no such date"),
        ("reconcile --day 2021W07", "use --week"),
        ("reconcile yesterday", "Did you mean --day yesterday?"),
        ("report usage 2021-W07", "Did you mean --week 2021-W07?"),
        ("report usage --tz America/Los_Angles", "Did you mean America/Los_Angeles?"),
        ("status --format jsno", "Did you mean 'json'?"),
        ("advise --seconds 1h", "not a valid number"),
        ("resend yesterday --out history", "is a file"),
        ("reconcile --week 2021W54", "no ISO week 54"),
        ("reconcile --day 2019-04-28 --week 2021W07", "Give one period"),
        ("reconcile --from 2019-05-01 --to 2019-04-01", "Swap"),
        ("reconcile --source htcondr", "Did you mean 'htcondor'?"),
        ("reconcile --gracc nowhere.jsonl", "Cannot read the GRACC export"),
        ("reconcile --gracc ftp://127.0.0.1/q", "not an address"),
        ("reconcil", "reconcile"),
        ("ingest", "Give a PATH"),
        ("ingest history --source ../up", "cannot name a source"),
        ("ingest history --lake history/lake", "Cannot write to the lake"),
        ("sql SELEKT", "syntax error"),
        ("sql absent.sql", "No such file"),
        ("status --lake elsewhere", "There is no lake"),
        ("status --config absent.toml", "corehours init"),
    ],
)
def test_a_mistake_gets_its_cause_and_status_2(arguments, words):
    corehours.ingest(HTCONDOR.write([job(1)]))
    ran = cli(*arguments.split())
    assert (ran.status, ran.out) == (2, "")
    assert words in ran.err


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[sources.a]\npaht = 'x'", "Did you mean 'path'?"),
        ("[source.a]\npath = 'x'", "Did you mean 'sources'?"),
        ("[gracc]\nretries = '3'", "whole number"),
        ("[alerts]\nstale_after_hours = 9999999", "must be below 1,000,000"),
        ("[sources]\npath = 'x'", "Write [sources.NAME]"),
        ("[[sources]]\npath = 'x'", "Write [sources.NAME]"),
        ("[checks]\nlag_hours = 1", "Move it under [gracc]"),
        ("[alerts]\nemail = 'root'", "name@domain"),
        ("lake = lake", "Put text in quotes"),
        ("[sources.a]\npath = 'x'\nschedd = 'y'", "Keep one"),
        ("[sources.a]\nattributes = ['environment']", "never stored"),
    ],
)
def test_a_bad_config_is_refused(text, words):
    Path("corehours.toml").write_text(text)
    ran = cli("status")
    assert (ran.status, "corehours.toml" in ran.err, words in ran.err) == (2, True, True)


def test_a_source_without_a_path_is_named():
    Path("corehours.toml").write_text("[sources.pool]")
    assert "[sources.pool] has nothing to read" in cli("ingest").err


def test_a_typo_in_users_is_not_a_clean_day():
    export([])
    HTCONDOR.write([job(1), job(2, end=-DAY, owner="ligo")])

    def check(users):
        Path("corehours.toml").write_text(f"[sources.pool]\npath = 'history'\nusers = {users}")
        return cli("reconcile", "--day", MONDAY)

    typo = check(["ogs01"])
    assert (typo.status, typo.out, "Did you mean 'osg01'?" in typo.err) == (2, "", True)
    assert cli("explain", "1").status == 0
    # A user who merely had no job that day is no typo.
    assert "not_reported" in check(["ligo"]).out


def test_an_export_without_the_source_is_not_blamed_on_the_probe_alone():
    export([])
    ran = cli("reconcile", HTCONDOR.write([job(n) for n in range(5)]), "--day", MONDAY)
    assert (ran.status, "right server or export" in " ".join(ran.out.split())) == (1, True)
    assert "resend" not in ran.out


@pytest.mark.parametrize("target", ["dumps/jobs.txt", "link", "gracc.jsonl", "history"])
@pytest.mark.parametrize(
    "command", ["export --as csv --out", "report usage --html", "status --prometheus"]
)
def test_no_output_replaces_an_input(command, target):
    GRIDENGINE.write([job(1)], "dumps/jobs.txt")
    HTCONDOR.write([job(1)])
    Path("link").symlink_to("dumps/jobs.txt")
    export(GRIDENGINE.documents([job(1)]))
    corehours.ingest("dumps")
    before = Path(target).read_bytes()
    assert (cli(*command.split(), target).status, Path(target).read_bytes()) == (2, before)


@pytest.mark.parametrize(
    "command",
    [
        *(
            f"export --as {form} --out"
            for form in "csv json parquet swf batsim-workload batsim-jobs".split()
        ),
        "report overview --html",
        f"reconcile --day {MONDAY} --html",
        "status --prometheus",
    ],
)
def test_an_earlier_output_is_replaced_whatever_its_name(command):
    export([])
    corehours.ingest([HTCONDOR.write([job(1)]), GRIDENGINE.write([job(2)])])
    first, again = (cli(*command.split(), "accounting-2026-03.out") for _ in range(2))
    assert first.status == again.status != 2


@pytest.mark.parametrize("file", ["site/spool/history", "site/default/common/accounting"])
def test_the_folder_above_the_history_is_no_empty_spool(file):
    HTCONDOR.write([job(1)], file)
    ran = cli("ingest", "site")
    assert (ran.status, f"{Path(file).parent}?" in ran.err) == (2, True)


@pytest.mark.parametrize("ending", [".old", "_2024", ".0"])
def test_a_rotated_file_belongs_to_its_source(ending):
    Path("corehours.toml").write_text("[sources.cluster]\npath = 'accounting'")
    assert list(corehours.ingest(GRIDENGINE.write([job(1)], f"accounting{ending}")).sources) == [
        "cluster"
    ]


def test_an_excluded_owner_who_does_not_exist_is_pointed_out():
    ran = cli("report", "usage", HTCONDOR.write([job(1)]), "--exclude", "ogs01,osg*")
    assert ran.err.count("matches no owner") == ran.err.count("Did you mean 'osg01'?") == 1


def test_status_says_which_days_raise_no_alert_and_hides_mistyped_ones():
    export([])
    HTCONDOR.write([job(1)])
    for day in (MONDAY, "2016-03-02"):
        cli("reconcile", "history", "--day", day)
    out = cli("status").out
    assert ("missing_in_gracc, raises no alert" in out, "2016" in out) == (True, False)


def test_help_is_also_a_word():
    assert cli("help", "resend").out == cli("resend", "--help").out != ""


def test_status_outlasts_a_compressed_file_that_is_cut_short():
    history = HTCONDOR.write([job(1)], "spool/history")
    corehours.ingest("spool")
    Path("spool/history.1.gz").write_bytes(gzip.compress(history.read_bytes())[:200])
    [status] = cli_json("status")
    assert (status["jobs"], status["unread_bytes"]) == (1, None)


def test_a_lake_of_a_later_format_is_refused():
    corehours.ingest(HTCONDOR.write([job(1)]))
    Path("lake/corehours-lake.json").write_text(json.dumps({"format": 99}))
    assert "Upgrade corehours" in cli("ingest", "history").err


def test_the_progress_bar_shows_on_a_terminal_only():
    def stderr_of(terminal):
        ours, theirs = pty.openpty() if terminal else os.pipe()
        if terminal:
            subprocess.run(["stty", "cols", "80", "rows", "24"], stdin=theirs, check=True)
        slow = f"(cat history; sleep 1.2; cat history) | {PROGRAM} ingest - && echo end >&2"
        subprocess.run(slow, shell=True, stderr=theirs, stdout=subprocess.DEVNULL, check=True)
        return os.read(ours, 4096)

    HTCONDOR.write(HTCONDOR.jobs(days=1, per_day=200))
    assert b"Reading" in stderr_of(terminal=True)
    assert stderr_of(terminal=False) == b"end\n"


def test_help_loads_no_heavy_library():
    code = (
        "import sys, corehours.cli.main; print({'numpy', 'pyarrow', 'duckdb'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code]) == b"set()\n"

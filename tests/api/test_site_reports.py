"""A site's own reports, and the mistakes that can be made in them."""

import re
from pathlib import Path

import pytest

import corehours
from tests.helpers import GRIDENGINE, ROOT, cli, cli_json, job

[EXAMPLE] = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/reports.md").read_text(), re.DOTALL)
COUNT = "SELECT owner, count(*) AS jobs FROM period_jobs GROUP BY owner ORDER BY owner"


@pytest.fixture(autouse=True)
def site():
    Path("reports").mkdir()
    Path("corehours.toml").write_text('reports = ["reports"]\n')
    jobs = [job(1, owner="ann"), job(2, owner="ann", queue="long.q"), job(3, owner="bob", cores=4)]
    corehours.ingest(GRIDENGINE.write(jobs))


def write(sql, name="own"):
    Path(f"reports/{name}.sql").write_text(sql)


def test_the_example_of_the_docs_is_listed_run_grouped_and_drawn():
    write(EXAMPLE, "gpus")
    assert {"report": "gpus", "about": "GPU hours and jobs"} in cli_json("report")
    by_owner = corehours.report("gpus", exclude="bob")
    assert by_owner.rows == [{"owner": "ann", "jobs": 2, "gpu_hours": 0}]
    assert by_owner.notes == ["In all: 2 jobs."]
    rows = cli_json("report", "gpus", "--by", "queue", "owner", "--html", "page.html")
    assert (len(rows), list(rows[0])) == (3, ["queue", "owner", "jobs", "gpu_hours"])
    assert re.search(r"(?s)<svg.*long\.q / ann", Path("page.html").read_text())


def test_a_report_gets_what_it_declares_whatever_its_text_mentions():
    write(
        "-- needs: whole_jobs\n-- takes: split\nSELECT count(*) AS n, $split AS s FROM whole_jobs"
    )
    assert corehours.report("own", split=True).rows == [{"n": 3, "s": True}]
    write("-- Not $split; nor whole_jobs;\nSELECT ';\n$split' AS text;\n-- The end.")
    assert corehours.report("own").rows == [{"text": ";\n$split"}]
    assert "takes no --split" in cli("report", "own", "--split").err


def test_a_file_is_named_from_the_configs_folder_and_counts_once(monkeypatch):
    write(COUNT, "Own")
    Path("corehours.toml").write_text('reports = ["reports/Own.sql", "reports"]\n')
    monkeypatch.chdir("reports")
    assert len(corehours.report("own", config="../corehours.toml").rows) == 2


@pytest.mark.parametrize(
    ("sql", "shown"),
    [
        (f"-- with: usage queue | By queue\n{COUNT}", "bob.*By queue"),
        (
            "-- chart: bars | n | jobs | Size\nSELECT cores, count(*) n FROM period_jobs GROUP BY 1",
            "<svg",
        ),
        (
            "-- chart: lines | n | x | Odd\nSELECT NULL::DATE AS day, 1 / 0 AS n, 0 / 0, 1e4 / 3.0",
            "<svg",
        ),
        (
            "-- sections: owner\nSELECT owner, job_id FROM period_jobs ORDER BY job_id = '2'",
            "By ann.*By bob",
        ),
        ("PIVOT (SELECT owner, queue FROM period_jobs) ON queue USING count(*)", "Long.q"),
    ],
)
def test_any_shape_of_answer_makes_a_page(sql, shown):
    write(sql)
    assert cli("report", "own", "--html", "page.html").status == 0
    page = Path("page.html").read_text()
    assert re.search(f"(?s){shown}", page)
    assert page.count("By ann") <= 1


@pytest.mark.parametrize(
    ("sql", "words"),
    [
        ("SELEC 1", "Mend its SQL"),
        ("SELECT ownr FROM period_jobs", "DESCRIBE jobs"),
        ("SELECT owner::INTEGER FROM period_jobs", "Mend its SQL"),
        (f"{COUNT};\nSELECT nothing FROM answer", "Mend its SQL"),
        ("FROM whole_jobs", "-- needs: whole_jobs"),
        ("-- about: Nothing", "must hold a SELECT"),
        ("COPY jobs TO 'out.csv'", "nothing but SELECTs"),
        ("SELECT $splt", "Did you mean 'split'?"),
        (
            f"-- about: x\n-- chrat: bars\n{COUNT}",
            "line 2: `chrat:` is no header line. Did you mean 'chart'?",
        ),
        (f"-- chart: bars | jobs\n{COUNT}", "KIND | COLUMN... | UNIT | CAPTION"),
        (f"-- chart: pie | jobs | x | y\n{COUNT}", "Choose from: bars"),
        (f"-- chart: bars | jbs | x | y\n{COUNT}", "Did you mean 'jobs'?"),
        (f"-- chart: bars | owner | x | y\n{COUNT}", "Name a column of amounts"),
        (f"-- needs: hole_jobs\n{COUNT}", "`-- needs: whole_jobs`"),
        (f"-- takes: split\n{COUNT}", "does not read $split"),
        (f"-- by: queue\n{COUNT}", "no column 'queue'"),
        (f"-- by: owner jobs\n{COUNT}", "does not read $by"),
        (f"-- sections: kind\n{COUNT}", "no column 'kind'"),
        (f"-- with: usge | Usage\n{COUNT}", "Did you mean 'usage'?"),
        (f"-- with: usage onwer | Usage\n{COUNT}", "Did you mean 'owner'?"),
    ],
)
def test_a_mistake_names_the_file_and_the_next_step_and_stops_no_other_report(sql, words):
    write(sql)
    ran = cli("report", "own", "--html", "page.html")
    assert ran.status == 2
    assert str(Path("reports/own.sql").absolute()) in ran.err
    assert words in ran.err
    assert (cli("report").status, cli("report", "users").status) == (0, 0)


def test_files_that_are_missing_or_not_text_are_named():
    Path("corehours.toml").write_text('reports = ["gone.sql", "reports"]\n')
    Path("reports/latin.sql").write_bytes(b"-- about: caf\xe9\nSELECT 1")
    write(COUNT)
    listing = corehours.report()
    assert "own" in [row["report"] for row in listing.rows]
    assert listing.warnings == [
        f"Cannot read {Path('gone.sql').absolute()}: No such file or directory. Mend that, or take it out of `reports` in the config.",
        f"The report {Path('reports/latin.sql').absolute()} is not in UTF-8. Save it as UTF-8.",
    ]
    assert listing.warnings[0] in cli("report", "gone").err


def test_a_name_that_clashes_is_an_error_for_that_name_alone():
    write(COUNT, "usage")
    write(COUNT)
    write(COUNT, "OWN")
    assert (
        "usage.sql has the same name as a built-in report. Rename it." in cli("report", "usage").err
    )
    assert re.search(r"own.sql has the same name as .*OWN.sql", cli("report", "own").err)
    assert cli("report", "overview", "--html", "page.html").status == 0
    assert len(corehours.report().warnings) == 2

import csv
import re
import shutil
import stat
from pathlib import Path

import classad2
import pytest
import time_machine
from prometheus_client.parser import text_string_to_metric_families

import corehours
from corehours import config
from corehours.demo import htcondor
from corehours.demo.gracc import changed, hit
from corehours.lake import ad_store
from corehours.lake.layout import Lake
from corehours.operations.alerts import alerts
from tests.helpers import (
    DAY,
    GRIDENGINE,
    HTCONDOR,
    MIDNIGHT,
    MONDAY,
    SAMPLES,
    ads,
    append,
    cli,
    cli_json,
    export,
    job,
)
from tests.services import browser

pytestmark = pytest.mark.slow

SAMPLE_GRACC = ("--gracc", SAMPLES / "gracc/htcondor.jsonl")
EDGES = [job(91, end=-2 * DAY), job(92, end=DAY + 5)]


def days_after_monday(days):
    return time_machine.travel(MIDNIGHT + days * DAY)


def ad_lines(data):
    return sorted(line for line in data.splitlines() if not line.startswith(b"Environment"))


@pytest.mark.usefixtures("after_the_samples")
@pytest.mark.parametrize(
    "history",
    [
        "spool-later",
        "per-job",
        "output/history.long",
        "output/history.json",
        "output/history.jsonl",
        "output/history.xml",
    ],
)
def test_job_34_is_resent_after_its_history_is_deleted(history):
    path = SAMPLES / "htcondor" / history
    corehours.ingest(
        copy := Path((shutil.copytree if path.is_dir() else shutil.copy)(path, "copy"))
    )
    shutil.rmtree(copy) if path.is_dir() else copy.unlink()
    [outcome] = cli_json("resend", "2027-01-02", "--out", "out", *SAMPLE_GRACC)
    [file] = Path("out").iterdir()
    assert (file.name, stat.S_IMODE(file.stat().st_mode)) == ("history.34.0", 0o600)
    ad = classad2.parseOne(file.read_text(encoding="utf-8"), classad2.ParserType.Old)
    original = (
        (SAMPLES / "htcondor/per-job/history.34.0").read_bytes().replace(b"\xe9", "\ufffd".encode())
    )
    expected = classad2.parseOne(original.decode(), classad2.ParserType.Old)
    del expected["Environment"]
    assert {k: repr(ad.eval(k)) for k in ad} == {k: repr(expected.eval(k)) for k in expected}
    if "json" not in history and "xml" not in history:
        assert ad_lines(file.read_bytes()) == ad_lines(original)
        assert outcome["note"] == "bytes that are not UTF-8 replaced in Arguments"


def test_kept_ads_are_private_have_no_environment_and_expire():
    more = 'orig_environment = "S=hunter2"\n  ENV="hunter2"\nArguments = "--env=kept"\n'
    Path("history").write_text(
        "".join(
            htcondor.with_banner(j, 'Env = "hunter2"\n' + htcondor.ad(j, more=more))
            for j in (job(1, end=-130 * DAY), job(2))
        )
    )
    with days_after_monday(2):
        corehours.ingest("history")
    [file] = Path("lake/ads").iterdir()
    assert [stat.S_IMODE(path.stat().st_mode) for path in (file.parent, file)] == [0o750, 0o640]
    append(file, file.read_bytes()[:30])  # As if a writer had been killed.
    ad_store.keep(Lake("lake"), MONDAY, ad_store.Frame.of("long", MONDAY.toordinal(), b"later"))
    [(_, kept), (_, later)] = ad_store.batches(Lake("lake"), {MONDAY})
    assert (re.findall(rb"hunter2|OMP_NUM|--env=kept|ClusterId = 1", kept), later) == (
        [b"--env=kept"],
        b"later",
    )
    append("history", HTCONDOR.text([job(3, end=121 * DAY)]))
    with days_after_monday(122):
        corehours.ingest("history")
    assert not file.exists()


def test_resend_checks_again_and_names_what_it_cannot_send():
    jobs = [job(n) for n in range(1, 6)]
    with days_after_monday(2):
        export(HTCONDOR.documents(EDGES))
        assert corehours.reconcile(HTCONDOR.write(EDGES + jobs), day=MONDAY).status == "drift"
        arrived, doubled, wrong, set_aside, _ = HTCONDOR.documents(jobs)
        wrong, double = (
            changed(wrong, Processors=0),
            doubled | {"GratiaVersion": "2", "EndTime": "2026-03-02T12:00:05Z"},
        )
        export(
            [
                *HTCONDOR.documents(EDGES),
                arrived,
                doubled,
                double,
                wrong,
                set_aside | {"Quarantine": "x"},
            ]
        )
        outcomes = cli_json("resend", "--day", MONDAY, "--out", "out")
    assert {row["job_id"]: row["outcome"] for row in outcomes} == {
        "4.0": "in GRACC's quarantine",
        "5.0": "written",
    }
    assert sorted(path.name for path in Path("out").iterdir()) == ["history.5.0", "ticket.csv"]
    with Path("out/ticket.csv").open() as file:
        ticket = {row["document_id"]: row["cause"] for row in csv.DictReader(file)}
    assert ticket == {hit(double)["_id"]: "duplicate_in_gracc", hit(wrong)["_id"]: "cores_differ"}

    def job_5_after(days):
        with days_after_monday(days):
            return cli_json("resend", "2026W10", "--out", "later", "--again")[-1]["outcome"]

    shutil.rmtree("lake/ads")
    Path("history").rename("history.20260303T000000")
    assert job_5_after(100) == "written"
    Path("history.20260303T000000").unlink()
    assert (job_5_after(100), job_5_after(121)) == ("no longer held", "past the probe's 120 days")


@pytest.mark.usefixtures("after_the_samples")
def test_explain_shows_a_job_side_by_side():
    corehours.ingest([SAMPLES / "htcondor/spool-later", SAMPLES / "gridengine/accounting"])
    lost = cli("explain", "34.0", "--source", "htcondor", *SAMPLE_GRACC).out
    assert "GRACC lacks it" in lost
    assert 'Arguments = "caf\ufffd"' in lost
    assert "DAGMan" in cli("explain", "39", *SAMPLE_GRACC).out
    [removed] = cli_json("explain", "ap01.example.org#3.0#1798901463", *SAMPLE_GRACC)
    assert (removed["documents"][0]["differs"], removed["expected"]["cores"]) == ([], 4)
    assert "Environment" not in removed["record"]
    [line] = cli_json("explain", "32", "--source", "gridengine", *SAMPLE_GRACC)
    assert "-l tag=a:b" in line["record"]
    assert "no job '999'" in cli("explain", "999", *SAMPLE_GRACC).err


def test_explain_keeps_apart_the_records_that_share_a_grid_engine_id():
    corehours.ingest(SAMPLES / "gridengine/accounting")
    gracc = ("--gracc", SAMPLES / "gracc/gridengine.jsonl")
    for wrapped_or_rerun in ("1", "14"):
        found = cli_json("explain", wrapped_or_rerun, *gracc)
        assert [[d["differs"] for d in each["documents"]] for each in found] == [[[]], [[]]]
    [parallel] = cli_json("explain", "10", *gracc)
    assert "also counts 3 of the job's task lines" in parallel["conclusion"]


@pytest.mark.parametrize("period", [(), ("--day", MONDAY)])
def test_explain_does_not_give_a_run_the_document_of_the_next(period):
    runs = [job(7, end=20 * 3600), job(7, end=29 * 3600, wall=7200)]
    corehours.ingest(GRIDENGINE.write(runs))
    first, second = GRIDENGINE.documents(runs)
    for documents, conclusion in (
        ([first, second], "GRACC agrees."),
        ([first, changed(second, WallDuration=9000)], "GRACC agrees."),
        ([second], "GRACC lacks it, so it earns no credit."),
        ([first, first | {"GratiaVersion": "2"}, second], "GRACC counts it 2 times."),
    ):
        export(documents)
        assert cli_json("explain", "7", *period)[-1]["conclusion"] == conclusion


def test_explain_takes_a_clusters_number_for_all_its_jobs():
    corehours.ingest(SAMPLES / "htcondor/spool-later")
    assert "latest 10 of 12" in cli("explain", "11", *SAMPLE_GRACC).err


def test_explain_marks_the_differences():
    corehours.ingest(HTCONDOR.write([job(1, cores=8)]))
    export([changed(HTCONDOR.document(job(1, cores=8)), Processors=1)])
    out = cli("explain", "1").out
    assert [line.split()[0] for line in out.splitlines() if line.endswith("<-")] == ["cores"]
    assert max(map(len, out.partition("Its record")[0].splitlines())) <= 80


def test_accept_clears_the_alert_until_there_is_a_new_difference():
    jobs = [job(n) for n in (1, 2, 3)]

    def recheck(*present):
        export(HTCONDOR.documents(EDGES + [jobs[n - 1] for n in present]))
        status = cli("reconcile", HTCONDOR.write(EDGES + jobs), "--day", MONDAY).status
        return status, len(alerts(config.load()))

    assert cli("accept", MONDAY, "--reason", "x", "--lake", "lake").status == 2
    assert recheck(1) == (1, 1)
    assert cli("accept", MONDAY, "--reason", "ticket 7").status == 0
    assert alerts(config.load()) == []
    assert (recheck(1), recheck(1, 2)) == ((0, 0), (0, 0))
    assert cli_json("sql", "SELECT status, accepted.reason FROM verdicts") == [
        {"status": "drift", "reason": "ticket 7"}
    ]
    assert recheck(2, 3) == (1, 1)


def test_an_incomplete_day_can_be_accepted():
    export([])
    assert cli("reconcile", HTCONDOR.write(EDGES[:1]), "--day", MONDAY).status == 2
    cli("accept", "--day", MONDAY, "--reason", "the site was down")
    ran = cli("reconcile", "--day", MONDAY)
    assert (ran.status, "INCOMPLETE, accepted" in ran.out) == (0, True)


def test_a_metrics_file_that_cannot_be_written_is_named():
    corehours.ingest(HTCONDOR.write(EDGES))
    ran = cli("status", "--prometheus", "absent/corehours.prom")
    assert (ran.status, "Cannot use absent/corehours.prom" in ran.err) == (2, True)


def test_prometheus_reads_drift_and_staleness():
    export(HTCONDOR.documents(EDGES))
    corehours.reconcile(HTCONDOR.write([*EDGES, job(1, cores=3)]), day=MONDAY)
    assert cli("status", "--prometheus", "corehours.prom").status == 0
    for text in (Path("corehours.prom").read_text(), cli("status", "--prometheus").out):
        values = {
            s.name: s.value
            for family in text_string_to_metric_families(text)
            for s in family.samples
        }
        assert (
            values["corehours_open_drift_days"],
            values["corehours_open_unexplained_core_hours"],
        ) == (1, 3)
        assert values["corehours_newest_record_timestamp_seconds"] == EDGES[1].end


@pytest.mark.service
def test_a_jobs_text_stays_text_in_the_page_and_in_csv():
    script = "<script>document.title='run'</script><img src=x>"
    export([])
    GRIDENGINE.write([job(1, owner=script, command=script), job(2, owner="=cmd|' /C calc'!A0")])
    ran = cli(
        "reconcile",
        "accounting",
        "--week",
        "2026W10",
        "--jobs",
        "--format",
        "csv",
        "--html",
        "page.html",
    )
    assert sorted(row["owner"] for row in csv.DictReader(ran.out.splitlines())) == [
        "'=cmd|' /C calc'!A0",
        script,
    ]
    with browser.page() as page:
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.set_viewport_size({"width": 380, "height": 800})
        page.goto(Path("page.html").absolute().as_uri())
        assert (
            page.get_by_role("cell", name=script).count(),
            page.locator("script, img").count(),
        ) == (1, 0)
        assert (len(requests), page.locator("figure svg").count()) == (1, 3)
        assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_explain_agrees_with_reconcile_on_duplicates_and_on_jobs_that_only_gracc_has():
    document = HTCONDOR.document(job(1))
    export([*HTCONDOR.documents([*EDGES, job(2)]), document, document | {"GratiaVersion": "2"}])
    corehours.reconcile(HTCONDOR.write([*EDGES, job(1)]), day=MONDAY)
    assert cli_json("explain", "1.0")[0]["conclusion"] == "GRACC counts it 2 times."
    for name in ("2.0", htcondor.global_id(job(2))):
        assert "Your history lacks it." in cli("explain", name).out


def test_resend_warns_of_files_from_an_earlier_resend():
    corehours.ingest(HTCONDOR.write([*EDGES, job(1)]))
    with days_after_monday(3):
        for documents in (EDGES, [*EDGES, job(1)]):
            export(HTCONDOR.documents(documents))
            ran = cli("resend", MONDAY, "--out", "out")
    assert "such as history.1.0" in ran.err


def test_two_lost_jobs_with_one_number_both_get_names_that_the_probe_takes():
    for schedd in ("a", "b"):
        Path(f"{schedd}.history").write_text(ads([job(1)], schedd=schedd))
    corehours.ingest(["a.history", "b.history"])
    export([])
    with days_after_monday(3):
        cli("resend", MONDAY, "--out", "out")
    assert sorted(path.name for path in Path("out").iterdir()) == [
        "history.1.0",
        "history.1.0.job2",
    ]
    assert corehours.ingest("out", lake="other").new_jobs == 2

"""What each function returns, on a site small enough to work out by hand."""

import csv
import io
import json
import threading
from contextlib import contextmanager
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import corehours
from corehours import CorehoursError
from corehours.api import monitoring
from tests.helpers import HTCONDOR, MONDAY, append, count, days_of, export, job
from tests.operations.sites import CONFIG, day, on_day

JOBS = days_of(0, 1, 2, 3)
"""Twelve a day, of one core-hour each."""
LOST = JOBS[14]


@pytest.fixture(autouse=True)
def site():
    """GRACC lacks one job of the second day."""
    Path("corehours.toml").write_text(CONFIG)
    HTCONDOR.write(JOBS)
    export(HTCONDOR.documents(each for each in JOBS if each != LOST))
    with on_day(4, hour=1):
        yield


@pytest.fixture
def ingested(site):
    corehours.ingest()


def column(table, name):
    return [row[name] for row in table.rows]


def test_ingest():
    result = corehours.ingest()
    assert (result.new_jobs, result.to_pandas()["records"].tolist()) == (48, [48])
    assert corehours.ingest().new_jobs == 0


def test_ingest_lands_the_rest_and_raises_unless_told_not_to():
    append("corehours.toml", '[sources.gone]\npath = "nowhere"\n')
    with pytest.raises(CorehoursError, match="nowhere"):
        corehours.ingest()
    assert count() == 48
    first, second = (corehours.ingest(quiet=True, raise_errors=False) for _ in range(2))
    assert (first.repeated, second.repeated) == (set(), {str(first.errors[0])})


def test_follow():
    stop = threading.Event()
    rounds = corehours.follow(every=0, stop=stop)
    assert next(rounds).new_jobs == 48
    append("history", HTCONDOR.text(days_of(4)[:1]))
    assert next(rounds).new_jobs == 1
    stop.set()
    assert list(rounds) == []


def test_index():
    [week] = corehours.index(Path("history")).rows
    assert (week["week"], week["jobs"], week["bytes"]) == (
        "2026W10",
        48,
        Path("history").stat().st_size,
    )


def test_reconcile():
    result = corehours.reconcile(first=day(1), last=day(2), html="page.html")
    assert column(result, "status") == ["drift", "ok"]
    assert result.to_pandas()["unexplained_core_hours"].tolist() == [1, 0]
    assert (result.status, result.findings["cause"].to_pylist()) == ("drift", ["missing_in_gracc"])
    assert "missing_in_gracc" in result.files[0].read_text()


def test_check_remembers_what_it_told_only_if_asked():
    assert [each.day for each in corehours.check().open_days] == [day(1)]
    [news] = corehours.check(remember=True).news
    assert [each.day for each in news.verdicts] == [day(1)]
    assert corehours.check(remember=True).news == []


def test_explain(ingested):
    result = corehours.explain(f"{LOST.number}.0")
    assert column(result, "cause") == ["missing_in_gracc"]
    assert "Probe should send" in repr(result)


def test_resend():
    result = corehours.resend(day=day(1), out="to-send")
    assert (column(result, "outcome"), result.is_complete) == (["written"], True)
    assert [file.name for file in Path("to-send").iterdir()] == [f"history.{LOST.number}.0"]
    assert column(corehours.resend(day=day(1), out="to-send"), "outcome") == ["already written"]


def test_accept_and_the_days_events():
    corehours.reconcile(day=day(1))
    with pytest.raises(CorehoursError, match="Give one period"):
        corehours.accept(reason="ticket 7")
    assert column(corehours.accept(week="2026W10", reason="ticket 7"), "day") == [day(1)]
    assert corehours.reconcile(day=day(1)).status == "ok"
    assert column(corehours.status(day=day(1)), "event")[:2] == ["verdict", "accepted"]


def test_status(ingested):
    [row] = corehours.status(prometheus=Path("metrics.prom")).rows
    assert (row["source"], row["jobs"], row["gaps"]) == ("pool", 48, [])
    assert 'corehours_rejected_records{source="pool"} 0' in Path("metrics.prom").read_text()


def test_findings_come_as_one_csv_whatever_the_size_of_its_pieces(monkeypatch):
    monkeypatch.setattr(monitoring, "_ROWS_AT_ONCE", 1)
    export(HTCONDOR.documents(each for each in JOBS if each not in JOBS[14:16]))
    corehours.reconcile(day=day(1))
    pieces = monitoring.findings_as_csv(monitoring.load_settings(), "pool", day(1))
    rows = csv.DictReader(io.StringIO("".join(pieces)))
    assert [row["cause"] for row in rows] == ["missing_in_gracc"] * 2


def test_report(ingested):
    usage = corehours.report("usage", by="owner")
    assert usage.to_pandas()[["owner", "core_hours"]].values.tolist() == [["osg01", 48]]
    assert usage.notes == ["In all: 48 jobs, 48.00 core-hours."]
    by_day = corehours.report("usage", by=["day"], first=day(2), exclude="nobody")
    assert (column(by_day, "day"), len(by_day.warnings)) == ([day(2), day(3)], 1)
    assert "usage" in column(corehours.report(), "report")


def test_a_page_that_cannot_be_written_does_not_cost_the_rows(ingested):
    with pytest.raises(CorehoursError, match="Cannot use nowhere/page"):
        corehours.report("usage", html="nowhere/page.html")
    result = corehours.report("usage", html="history", raise_errors=False)
    assert (column(result, "jobs"), result.files) == ([48], [])
    assert "a file that corehours reads" in str(result.failure)


def test_export(ingested):
    assert corehours.export(out="jobs.parquet", day=MONDAY).files == [Path("jobs.parquet")]
    assert pq.read_table("jobs.parquet").num_rows == 12
    corehours.export(out=(out := io.BytesIO()), form="json", anonymize=True)
    assert {row["owner"][:2] for row in json.loads(out.getvalue())} == {"u-"}
    with pytest.raises(CorehoursError, match="Did you mean 'parquet'"):
        corehours.export(out="jobs", form="parqet")


def test_sql_and_connect(ingested):
    query = "SELECT count(*) AS n, 1.5 AS n, max(end_time) AS last FROM jobs"
    frame = corehours.sql(query).to_pandas()
    assert (frame.iloc[0, :2].tolist(), frame.dtypes.iloc[1]) == ([48, 1.5], "float64")
    assert frame["last"][0].timestamp() == JOBS[-1].end
    Path("query.sql").write_text("SELECT count(*) AS n FROM jobs")
    corehours.sql(Path("query.sql"), out=(out := io.StringIO()))
    assert out.getvalue().split() == ["n", "48"]
    with corehours.connect() as database:
        assert len(database.sql("FROM jobs")) == 48


def test_advise():
    Path("queues.csv").write_text("queue,cpus,max_seconds\nshort,8,3600\nlong,8,86400\n")
    result = corehours.advise(seconds=7200, count=2, queues=Path("queues.csv"), why=True)
    assert column(result, "queue") == ["long", "long"]
    assert "over its limit" in result.rows[0]["why"]["short"]
    for mistake in ({"policy": "stra"}, {"seconds": -1}, {"cores": 0}):
        with pytest.raises(CorehoursError, match=r"Did you mean 'star'|from 0 up"):
            corehours.advise(queues="queues.csv", **mistake)


def test_replay_and_distance(ingested):
    result = corehours.replay(policies="recorded", out="runs")
    assert column(result, "policy") == ["actual", "recorded"]
    assert column(result, "mean_wait_seconds") == [60, 0]
    apart = corehours.distance(*result.files, types="mean_lateness")
    assert apart.rows == [{"field": "finish_time", "mean_lateness": -60}]


def test_init():
    result = corehours.init(config="new.toml", lake="elsewhere")
    assert column(result, "file") == ["new.toml"]
    assert "elsewhere" in Path("new.toml").read_text()
    assert len(corehours.init(systemd=True).rows) == len(list(Path().glob("corehours-*"))) == 4


def test_backup_verify_and_repair(ingested):
    assert corehours.backup("copy").rows[0]["files"] > 4
    assert (corehours.verify().rows, count("copy")) == ([], 48)
    next(Path("lake/jobs").rglob("*.parquet")).unlink()
    with pytest.raises(CorehoursError, match="missing or damaged"):
        corehours.verify()
    assert column(corehours.verify(raise_errors=False), "state") == ["damaged"]
    assert column(corehours.verify(repair=True, backup="copy"), "state") == ["mended"]
    assert count() == 48


def test_sources_rename_and_retire(ingested):
    corehours.rename_source("pool", "ap")
    assert column(corehours.sources(), "source") == ["ap"]
    corehours.retire_source("ap")
    [row] = corehours.sources(source="ap").rows
    assert (row["source"], row["state"], row["records"]) == ("ap", "retired", 48)


@pytest.mark.parametrize(
    ("remove", "going"),
    [
        (lambda **yes: corehours.prune(before=day(1), **yes), 12),
        (lambda **yes: corehours.forget(owner="osg01", **yes), 48),
        (lambda **yes: corehours.remove_source("pool", **yes), 48),
    ],
    ids=["prune", "forget", "remove_source"],
)
def test_nothing_is_removed_without_a_yes(ingested, remove, going):
    for refusal in ({}, {"yes": lambda preview: False}, {"yes": "no"}):
        preview = remove(**refusal)
        assert (column(preview, "records"), preview.is_done) == ([going], False)
        assert "pass yes=True" in repr(preview)
    assert count(where="owner = 'osg01'") == 48
    assert remove(yes=True).is_done
    assert count(where="owner = 'osg01'") == 48 - going


def test_a_listener_hears_what_happens_on_the_way(capsys):
    heard = []

    class Recorder(corehours.Listener):
        @contextmanager
        def progress(self, label, unit):
            yield lambda done, expected: heard.append(label)

        def ingested(self, source, new_records):
            heard.append((source, new_records))

        def warning(self, text):
            heard.append(text)

    result = corehours.report("users", "history", exclude="osg1", listener=Recorder())
    assert (heard[0], heard[-2:]) == ("Reading", [("pool", 48), *result.warnings])
    assert capsys.readouterr() == ("", "")


def test_a_table_shows_itself_with_users_text_escaped():
    HTCONDOR.write([job(1, owner="<b>eve")])
    corehours.ingest()
    for table in (corehours.report("usage", exclude="<b>x"), corehours.explain("1.0")):
        assert "&lt;b&gt;eve" in table._repr_html_()
        assert "<b>" not in table._repr_html_()
        assert "<b>eve" in repr(table)
    long = corehours.sql("""SELECT chr(27) AS "<i>" FROM range(100)""")
    assert "&lt;i&gt;" in long._repr_html_()
    assert (repr(long).count("\\x1b"), "And 40 more" in repr(long)) == (60, True)

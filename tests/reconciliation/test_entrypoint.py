"""A Grid Engine cluster whose jobs an entrypoint reports."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

import corehours
from corehours.demo import entrypoint
from corehours.demo.gracc import changed
from corehours.demo.jobs import make_jobs
from tests.helpers import DAY, GRIDENGINE, HOUR, MONDAY, cli, cli_json, days_of, export, job

pytestmark = pytest.mark.slow

CONFIG = '[sources.ce]\npath = "history"\n[sources.cluster]\npath = "accounting"\nusers = ["osg*"]\nvia = "ce"\n'
MIDDLE = {"source": "cluster", "first": "2026-03-03", "last": "2026-03-06"}


class Site:
    def __init__(self, lines=None):
        # The job numbers wrap around twice.
        self.lines = lines or list(entrypoint.without_arrays(make_jobs(3, MONDAY, 6, 300), 700))
        self.forwarded = list(entrypoint.forward(1, self.lines))
        self.documents = [each.document() for each in self.forwarded]

    def write(self, config=CONFIG):
        GRIDENGINE.write(self.lines)
        Path("history").write_text("".join(each.records() for each in self.forwarded))
        Path("corehours.toml").write_text(config)
        export(self.documents)


def causes(result):
    return {name for day in result.days for name in day.causes}


def test_with_two_clocks_and_wrapped_numbers_it_reconciles_job_by_job():
    Site().write()
    result = corehours.reconcile(**MIDDLE)
    assert (result.status, causes(result) - {"other_day"}) == (
        "ok",
        {"clock_differs", "not_reported"},
    )
    for day in result.days:
        assert (day.compared, day.probes, day.diagnosis) == ("jobs", [entrypoint.PROBE], [])
        assert day.local.core_hours + sum(
            s.core_hours for s in day.causes.values()
        ) == pytest.approx(day.gracc.core_hours)
    assert corehours.reconcile(**MIDDLE | {"source": "ce"}).status == "ok"


def test_each_loss_is_placed_on_its_hop():
    site = Site()
    a, b, c, d, e = (site.forwarded[n] for n in range(500, 505))
    site.forwarded.remove(a)
    b.ad.wall += 400
    site.documents = [each.document() for each in site.forwarded if each is not c]
    site.documents[site.documents.index(d.document())] = changed(
        d.document(), WallDuration=d.ad.wall + 2
    )
    site.lines.remove(e.line)
    site.write()
    result = corehours.reconcile(**MIDDLE)
    found = {
        (f["job_id"], f["cause"], f["note"])
        for f in result.findings.to_pylist()
        if f["unexplained_core_hours"]
    }
    assert found == {
        (str(a.line.number), "missing_in_gracc", "cluster to entrypoint"),
        (str(b.line.number), "wall_differs", "cluster to entrypoint"),
        (str(c.line.number), "missing_in_gracc", "entrypoint to GRACC"),
        (str(d.line.number), "wall_differs", "entrypoint to GRACC"),
        (f"{e.ad.number}.0", "missing_locally", "cluster to entrypoint"),
    }
    assert "from cluster to entrypoint, jobs lost or changed: 3," in " ".join(
        s for day in result.days for s in day.diagnosis
    )
    day = a.document()["EndTime"][:10]
    assert (
        "lost on the hop"
        in cli_json("explain", a.line.number, "--source", "cluster", "--day", day)[0]["conclusion"]
    )
    [explained] = cli_json(
        "explain", d.line.number, "--source", "cluster", "--day", d.document()["EndTime"][:10]
    )
    assert (explained["expected"]["wall_seconds"], explained["documents"][0]["differs"]) == (
        d.ad.wall,
        ["wall_seconds"],
    )


def test_a_rerun_job_has_two_lines_and_one_ad():
    site = Site([job(1, end=-DAY), job(2, end=12 * HOUR, wall=2 * HOUR), job(3, end=2 * DAY)])
    site.lines[1:2] = [job(2, end=11 * HOUR), job(2, end=12 * HOUR)]
    site.write()
    [day] = corehours.reconcile(source="cluster", day=MONDAY).days
    assert (day.status, list(day.causes), day.causes["clock_differs"].jobs) == (
        "ok",
        ["clock_differs"],
        2,
    )


def test_a_job_rerun_after_50_days_has_one_verdict_in_any_period():
    others = [job(100 + n, end=(n - 3) * DAY + 5) for n in range(60)]
    rerun = job(2, end=50 * DAY, wall=2 * HOUR, submit=job(2).submit)
    site = Site(sorted([*others, rerun], key=lambda each: each.end))
    site.lines.remove(rerun)
    site.lines += [job(2), job(2, end=50 * DAY)]
    site.lines.sort(key=lambda each: each.end)
    site.write()
    [alone] = corehours.reconcile(source="cluster", day=MONDAY).days
    within = corehours.reconcile(source="cluster", first=MONDAY, last="2026-04-22").days
    assert (alone.status, alone.causes) == ("ok", within[0].causes)
    assert {day.status for day in within} == {"ok"}


@pytest.mark.parametrize("left", [r'GridJobId = "\1"', "GridJobId = undefined"])
def test_ads_that_lost_their_job_number_are_paired_and_counted_once(left):
    """Thirty like pilots are deleted in the cluster, or held, at the same moment."""
    pilots = [job(n, cores=8) for n in range(1, 31)]
    site = Site([*days_of(-1), *pilots, *days_of(1)])
    site.write()
    numbered = Path("history").read_text()
    Path("history").write_text(re.sub(r'GridJobId = "(batch sge \S+) sge/\d+/\d+"', left, numbered))
    [day] = corehours.reconcile(source="cluster", day=MONDAY).days
    assert (day.status, day.gracc.jobs) == ("ok", 30)
    assert cli_json("sql", "SELECT sum(core_hours) AS hours FROM site_jobs") == [{"hours": 264}]


def test_an_ad_without_a_number_does_not_take_another_owners_line():
    site = Site([job(91, end=-DAY), job(1), job(92, end=2 * DAY)])
    site.lines[1] = job(1, owner="osg02")
    site.write()
    Path("history").write_text(re.sub(r" sge/\d+/1\b", "", Path("history").read_text()))
    [day] = corehours.reconcile(source="cluster", day=MONDAY).days
    assert set(day.causes) == {"missing_in_gracc", "missing_locally"}


def test_time_that_the_entrypoints_history_lacks_is_incomplete_not_drift():
    site = Site()
    del site.forwarded[:300]
    site.write()
    result = corehours.reconcile(source="cluster", day=MONDAY)
    assert (result.status, causes(result)) == ("incomplete", {"outside_history", "not_reported"})


@pytest.mark.parametrize("kind", ["file", "server"])
@pytest.mark.parametrize(("kept", "status"), [(slice(None), "ok"), (slice(None, None, 2), "drift")])
def test_without_its_history_what_stays_unpaired_is_compared_by_totals(kind, kept, status, request):
    site = Site()
    site.documents = site.documents[kept]
    site.write(
        f'[sources.cluster]\npath = "accounting"\nusers = ["osg*"]\nprobes = ["{entrypoint.PROBE}"]'
    )
    gracc = "gracc.jsonl"
    if kind == "server":
        (server := request.getfixturevalue("server")).add(site.documents)
        gracc = server.url
    result = corehours.reconcile(**MIDDLE, gracc=gracc)
    assert {(day.status, day.compared) for day in result.days} == {(status, "totals")}
    tuesday = [d for d in site.documents if d["EndTime"].startswith("2026-03-03")]
    assert (result.days[0].gracc.jobs, result.days[0].gracc.core_hours) == (
        len(tuesday),
        pytest.approx(sum(d["CoreHours"] for d in tuesday)),
    )
    if status == "drift":
        assert cli("resend", "2026-03-03", "--out", "out", "--gracc", gracc).status == 2
    assert (
        "Only totals were compared" in cli("reconcile", "--day", "2026-03-03", "--gracc", gracc).out
    )


@pytest.mark.parametrize("order", [("ce", "cluster"), ("cluster", "ce")])
def test_across_sources_the_work_counts_once(order):
    (site := Site()).write()
    for source in order:
        corehours.ingest(source=source)
    assert sum(row["jobs"] for row in cli_json("report", "users")) == len(site.lines)
    [total] = cli_json("sql", "SELECT sum(core_hours) AS hours FROM site_jobs")
    assert total["hours"] == pytest.approx(
        sum(line.wall * line.cores for line in site.lines) / 3600
    )


def test_an_unfiltered_cluster_gets_a_hint_and_not_a_flood():
    Site().write(CONFIG.replace('users = ["osg*"]', ""))
    ran = cli("reconcile", "--source", "cluster", "--week", "2026W10")
    assert (ran.status, "missing_in_gracc" in ran.out) == (2, False)
    assert 'users = ["osg01", "osg02", "osg03", "osg04"]' in " ".join(ran.out.split())
    [alone] = corehours.reconcile(source="cluster", day="2026-03-04").days
    assert (alone.status, alone.leading_cause) == ("incomplete", "maybe_local")


def test_a_cluster_that_no_probe_reports_is_told_of_via():
    Site([replace(job(n), index=0) for n in (1, 2, 3)]).write("")
    assert "set `via`" in cli("reconcile", "accounting", "--day", MONDAY).out

"""Against real OpenSearch. A result is whole, or it is an error."""

import base64
import json
import random
import ssl
import time
from pathlib import Path

import pytest
import trustme

from corehours import config
from corehours.gracc import client
from corehours.gracc.documents import FIELDS, Search
from corehours.gracc.opening import open_gracc
from tests.helpers import HTCONDOR, MONDAY, cli, cli_json, export, snapshot
from tests.services import free_port, wait_for
from tests.services.proxy import Request, proxy

JOBS = HTCONDOR.jobs(days=3, per_day=120)
DOCUMENTS = HTCONDOR.documents(JOBS)[:-3]


@pytest.fixture(autouse=True)
def history(monkeypatch):
    monkeypatch.setattr(client, "_FIRST_WAIT_SECONDS", 0.001)
    monkeypatch.setattr("corehours.gracc.server.PAGE", 50)
    monkeypatch.setattr("corehours.gracc.queries._TERMS_PER_SEARCH", 200)
    HTCONDOR.write(JOBS)


@pytest.fixture
def loaded(server):
    server.add(DOCUMENTS)
    return server


def reconcile(gracc):
    return cli(
        "reconcile",
        "history",
        "--from",
        MONDAY,
        "--to",
        "2026-03-04",
        "--gracc",
        gracc,
        "--format",
        "json",
    )


def verdicts(ran):
    return [{k: v for k, v in day.items() if not k.startswith("checked_")} for day in ran.json]


def assert_refused(ran, words):
    assert (ran.status, ran.out) == (2, "")
    assert words in ran.err


def test_a_server_and_its_export_give_the_same_verdicts(loaded):
    with proxy(loaded) as (url, seen):
        ran = reconcile(url)
    assert verdicts(ran) == verdicts(reconcile(export(DOCUMENTS)))
    assert ran.json[-1]["causes"]["missing_in_gracc"]["jobs"] == 3
    searches = [json.loads(request.text) for request in seen if "raw3-2" in request.path]
    assert all(search["_source"] == FIELDS for search in searches if search["size"] > 1)
    assert all("gzip" in request.headers["accept-encoding"] for request in seen)
    assert any(request.is_scroll for request in seen)
    nodes = loaded.api.nodes.stats()["nodes"].values()
    assert sum(node["indices"]["search"]["open_contexts"] for node in nodes) == 0


def test_two_months_take_no_more_searches_than_three_days(loaded):
    reconcile(loaded.url)
    with proxy(loaded) as (url, seen):
        for first, last in ((MONDAY, "2026-03-04"), ("2026-02-01", "2026-03-31")):
            cli(
                "reconcile",
                "--from",
                first,
                "--to",
                last,
                "--gracc",
                url,
                "--probe",
                DOCUMENTS[0]["ProbeName"],
            )
            seen.append(None)
    assert seen.index(None) == len(seen) // 2 - 1


def test_a_pattern_that_matches_no_index_is_an_error(server):
    assert_refused(reconcile(server.url), "No index")


def test_a_shard_that_is_down_is_an_error(loaded):
    nowhere = {"settings": {"index.routing.allocation.require._name": "no-such-node"}}
    loaded.api.indices.create(
        index="gracc.osg.raw3-2026.02", body=nowhere, wait_for_active_shards=0
    )
    ran = reconcile(loaded.url)
    assert (ran.status, ran.out, Path("lake/verdicts").exists()) == (2, "", False)


def altering(change, when=lambda request: request.is_scroll):
    def answer(request):
        status, body = request.forward()
        return status, json.dumps(change(json.loads(body))).encode() if when(request) else body

    return answer


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda reply: reply | {"timed_out": True}, "timed out"),
        (
            lambda reply: reply | {"_shards": {"total": 3, "successful": 2, "failed": 1}},
            "only 2 of 3 shards",
        ),
        (
            lambda reply: (
                reply | {"hits": reply["hits"] | {"hits": reply["hits"].get("hits", [])[1:]}}
            ),
            "documents. Try again",
        ),
        (lambda reply: {"message": "welcome"}, "did not answer as OpenSearch does"),
    ],
)
def test_a_partial_answer_is_an_error(loaded, change, words):
    with proxy(loaded, altering(change)) as (url, _):
        assert_refused(reconcile(url), words)


def without_sums(reply):
    for bucket in reply["aggregations"]["rows"]["buckets"]:
        bucket.pop("ends", None)
    return reply


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda reply: reply | {"aggregations": {}}, "lacks an aggregation"),
        (lambda reply: {k: v for k, v in reply.items() if k != "aggregations"}, "lacks an aggregation"),
        (without_sums, "lacks an aggregation"),
        (lambda reply: reply | {"hits": None}, "`hits` is null"),
    ],
)  # fmt: skip
def test_an_absent_aggregation_is_an_error(loaded, change, words):
    answer = altering(change, when=lambda r: '"aggs"' in r.text and "raw3-2" in r.path)
    with proxy(loaded, answer) as (url, _):
        assert_refused(reconcile(url), words)


@pytest.mark.parametrize("kind", ['"aggs"', '"_source"'])
def test_a_search_that_is_terminated_early_is_an_error(loaded, kind):
    def limiting(request):
        if kind in request.text:
            request.path += "&terminate_after=1"
        return request.forward()

    with proxy(loaded, limiting) as (url, _):
        assert_refused(reconcile(url), "terminated early")


def test_a_server_that_searches_segments_side_by_side_gives_whole_answers(server):
    for part in range(3):
        server.add(DOCUMENTS[part::3])
    setting = {"index.search.concurrent_segment_search.mode": "all"}
    server.api.indices.put_settings(index="gracc.osg.*", body=setting)
    assert verdicts(reconcile(server.url)) == verdicts(reconcile(export(DOCUMENTS)))


def test_a_scroll_that_is_not_read_to_its_end_is_cleared(loaded):
    with open_gracc(loaded.url, config.Gracc()) as gracc:
        pages = gracc.find(Search())
        next(pages)
        assert loaded.search_counts("scroll_current")
    wait_for(lambda: not loaded.search_counts("scroll_current"), "the scroll to be cleared", 30)


def test_a_page_that_has_grown_since_it_was_counted_is_counted_again(server):
    server.add(DOCUMENTS[:40])

    def growing(request):
        if '"_source"' in request.text:
            server.add(DOCUMENTS)
        return request.forward()

    with proxy(server, growing) as (url, _), open_gracc(url, config.Gracc()) as gracc:
        pages = list(gracc.find(Search()))
    assert len({id for page in pages for id in page["document_id"].to_pylist()}) == len(DOCUMENTS)


@pytest.mark.parametrize("seed", range(8))
def test_through_a_bad_network_the_result_is_right_or_exit_2(loaded, seed):
    rng, rate = random.Random(seed), (0.05, 0.4)[seed % 2]

    def expire_scroll(request):
        loaded.api.clear_scroll(scroll_id="_all")
        return request.forward()

    faults = [
        lambda request: None,
        lambda request: request.forward() and None,
        lambda request: (429, b"{}"),
        lambda request: (503, b"<html>busy</html>"),
        expire_scroll,
    ]
    with proxy(loaded, lambda r: rng.choice(faults)(r) if rng.random() < rate else r.forward()) as (
        url,
        _,
    ):
        ran = reconcile(url)
    if ran.status == 2 and rate > 0.1:
        assert_refused(ran, "GRACC at")
    else:
        assert verdicts(ran) == verdicts(reconcile(loaded.url))


def test_a_refused_clear_scroll_does_no_harm(loaded):
    with proxy(loaded, lambda r: (403, b"{}") if r.method == "DELETE" else r.forward()) as (url, _):
        assert reconcile(url).status == 1


def test_a_dead_or_slow_server_is_retried_and_then_an_error(server):
    assert_refused(reconcile(f"http://127.0.0.1:{free_port()}"), "Connection refused")
    Path("corehours.toml").write_text("[gracc]\ntimeout_seconds = 0.1\nretries = 2")
    with proxy(server, lambda request: time.sleep(0.3)) as (url, seen):
        assert_refused(reconcile(url), "did not answer in time")
    assert len(seen) == 3


def test_tls_is_verified_and_a_ca_file_can_be_set(loaded):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path("ca.pem")
    with proxy(loaded, tls=context) as (url, seen):
        assert_refused(reconcile(url), "set `ca_file`")
        assert seen == []
        Path("corehours.toml").write_text('[gracc]\nca_file = "ca.pem"')
        assert reconcile(url).status == 1


def test_credentials_come_from_the_environment_and_are_never_shown_or_stored(
    loaded, monkeypatch, caplog
):
    def guarded(request):
        expected = "Basic " + base64.b64encode("admin:hunter2é".encode()).decode()
        return (
            Request.forward(request)
            if request.headers.get("authorization") == expected
            else (401, b"{}")
        )

    caplog.set_level("DEBUG")
    with proxy(loaded, guarded) as (url, _):
        assert_refused(reconcile(url), "COREHOURS_GRACC_USER")
        refused = reconcile(url.replace("://", "://admin:hunter2@"))
        monkeypatch.setenv("COREHOURS_GRACC_USER", "admin")
        monkeypatch.setenv("COREHOURS_GRACC_PASSWORD", "hunter2é")
        ran = reconcile(url)
    assert (refused.status, ran.status, len(cli_json("sql", "FROM verdicts"))) == (2, 1, 3)
    assert "hunter2" not in str([refused, ran, caplog.text, snapshot()])

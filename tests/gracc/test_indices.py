"""Which of a real server's indices a search uses, and what it holds open there."""

from pathlib import Path

import pytest

from corehours import config
from corehours.core.errors import CorehoursError
from corehours.demo.gracc import hit, iso
from corehours.gracc import fetching
from corehours.gracc.documents import Search
from corehours.gracc.opening import open_gracc
from tests.helpers import DAY, HOUR, HTCONDOR, MIDNIGHT, MONDAY, cli, job, only_thorough
from tests.services.proxy import proxy

RAW = "gracc.osg.raw3-"
MARCH, JANUARY = RAW + "2026.03", RAW + "2026.01"
ON_MONDAY = Search(ended=(MIDNIGHT * 1000, (MIDNIGHT + DAY) * 1000))
JOBS = [job(n, end=HOUR + n * 600) for n in range(1, 41)]
EARLIER = [job(100 + n, end=-45 * DAY + n) for n in range(30)]
DOCUMENTS = HTCONDOR.documents(JOBS + EARLIER)
BY_ID = Search(ids=[document["GlobalJobId"] for document in DOCUMENTS])


@pytest.fixture(autouse=True)
def small_pages(monkeypatch):
    monkeypatch.setattr("corehours.gracc.server.PAGE", 10)


@pytest.fixture
def loaded(server):
    server.add(DOCUMENTS)
    return server


def ask(url, method, search, **settings):
    with open_gracc(url, config.Gracc(retries=0, **settings)) as gracc:
        answer = getattr(gracc, method)(search)
        return list(answer) if method == "find" else answer


def found(url, search, **settings):
    """How many documents there are, by fetching them and by adding them up."""
    fetched = sum(page.num_rows for page in ask(url, "find", search, **settings))
    assert sum(ask(url, "hourly", search, **settings)["jobs"].to_pylist()) == fetched
    return fetched


def most_contexts(server, search):
    """How many documents a search finds, and the most scroll contexts that were open meanwhile."""
    counts = [0]

    def counting(request):
        reply = request.forward()
        counts.append(sum(server.search_counts("scroll_current").values()))
        return reply

    with proxy(server, counting) as (url, _):
        return found(url, search), max(counts)


@only_thorough
def test_among_600_shards_a_check_scrolls_only_its_own_months(server):
    months = [f"{RAW}{2026 - (n + 9) // 12}.{(2 - n) % 12 + 1:02}" for n in range(60)]
    for month in months:
        server.api.indices.create(index=month, body={"settings": {"number_of_shards": 10}})
    year = [job(1000 + n, end=-(3 + n) * DAY) for n in range(360)]
    server.add(HTCONDOR.documents(JOBS[1:] + year))
    assert server.api.count(index=RAW + "2*")["_shards"]["total"] == 600

    ran = cli("reconcile", HTCONDOR.write(JOBS), "--day", MONDAY, "--gracc", server.url, "--format", "json")  # fmt: skip
    assert ran.status == 1, ran.err
    causes = {cause: size["jobs"] for cause, size in ran.json[0]["causes"].items()}
    assert causes == {"matched": 39, "missing_in_gracc": 1}
    assert server.search_counts("scroll_total").keys() == {MARCH}

    whole_year = Search(ended=((MIDNIGHT - 365 * DAY) * 1000, (MIDNIGHT + DAY) * 1000))
    documents, contexts = most_contexts(server, whole_year)
    assert (documents, 10 <= contexts <= 30) == (399, True)
    assert server.search_counts("scroll_total").keys() == set(months[:13])
    assert server.search_counts("scroll_current") == {}


def test_indices_of_many_shards_are_scrolled_one_at_a_time(loaded, monkeypatch):
    monkeypatch.setattr(fetching, "_CONTEXTS_AT_ONCE", 5)
    assert most_contexts(loaded, Search(ended=(0, ON_MONDAY.ended[1]))) == (70, 3)


def test_what_fits_a_page_and_any_search_by_id_take_no_scroll(loaded):
    early = Search(ended=(MIDNIGHT * 1000, (MIDNIGHT + 2 * HOUR) * 1000))
    assert found(loaded.url, early) == 5
    loaded.add(DOCUMENTS[0] | {"Processors": cores} for cores in range(2, 10))
    assert found(loaded.url, BY_ID) == 78
    assert loaded.search_counts("scroll_total") == {}


def test_a_job_with_more_documents_than_a_page_is_an_error(loaded):
    loaded.add(DOCUMENTS[0] | {"Processors": cores} for cores in range(2, 12))
    with pytest.raises(CorehoursError, match="11 documents for the one job"):
        found(loaded.url, BY_ID)


def test_a_month_with_no_index_has_no_documents(loaded):
    assert found(loaded.url, Search(ended=(0, DAY * 1000))) == 0


def test_a_document_is_found_in_an_index_named_for_another_month(loaded):
    loaded.add([hit(HTCONDOR.document(job(99))) | {"_index": JANUARY}])
    assert found(loaded.url, ON_MONDAY) == 41


def test_an_alias_keeps_its_filter_and_is_scrolled_only_on_the_months_asked_for(loaded):
    unwanted = {"filter": {"bool": {"must_not": {"term": {"GlobalJobId": BY_ID.ids[0]}}}}}
    loaded.api.indices.put_alias(index=RAW + "2*", name="ours", body=unwanted)
    assert found(loaded.url, ON_MONDAY, index="ours") == 39
    assert found(loaded.url, BY_ID, index="ours") == 69
    assert loaded.search_counts("scroll_total").keys() == {MARCH}


@pytest.mark.parametrize("index", [RAW + "2*", "ours"])
def test_a_closed_index_is_an_error_for_the_searches_that_need_it(loaded, index):
    loaded.api.indices.put_alias(index=RAW + "2*", name="ours")
    loaded.api.indices.close(index=JANUARY)
    assert found(loaded.url, ON_MONDAY, index=index) == 40
    for search in (BY_ID, Search(ended=(0, ON_MONDAY.ended[1]))):
        for method in ("find", "hourly", "credited"):
            with pytest.raises(CorehoursError, match=f"closed index .*{JANUARY}"):
                ask(loaded.url, method, search, index=index)


def test_a_closed_index_whose_name_is_not_graccs_may_hold_any_month(loaded):
    loaded.api.indices.create(index=RAW + "2020.01-restored")
    loaded.api.indices.close(index=RAW + "2020.01-restored")
    with pytest.raises(CorehoursError, match="closed index"):
        found(loaded.url, ON_MONDAY)


def test_a_closed_summary_or_quarantine_is_an_error_and_an_absent_one_is_not(loaded):
    HTCONDOR.write([*JOBS, job(99)])
    Path("corehours.toml").write_text("[gracc]\nretries = 0")

    def check():
        return cli("reconcile", "history", "--day", MONDAY, "--gracc", loaded.url)

    assert ask(loaded.url, "summary", ON_MONDAY) is None
    assert check().status == 1
    row = {"ProbeName": DOCUMENTS[0]["ProbeName"], "EndTime": iso(MIDNIGHT), "CoreHours": 40}
    loaded.add([{"_index": "gracc.osg.summary4-2026", "_source": row}])
    for index in ("gracc.osg.summary4-2020", RAW + "quarantine"):
        loaded.api.indices.create(index=index)
    loaded.api.indices.put_alias(index="gracc.osg.summary4-*", name="gracc.osg.summary")
    loaded.api.indices.close(index="gracc.osg.summary4-2020")
    assert [each.core_hours for each in ask(loaded.url, "summary", ON_MONDAY)] == [40]
    for index in ("gracc.osg.summary4-2026", RAW + "quarantine"):
        loaded.api.indices.close(index=index)
        ran = check()
        assert (ran.status, f"({index}: closed)" in ran.err) == (2, True)
        loaded.api.indices.open(index=index)


def test_a_shard_that_is_down_fails_only_the_searches_of_its_month(loaded):
    nowhere = {"settings": {"index.routing.allocation.require._name": "no-such-node"}}
    loaded.api.indices.create(index=RAW + "2026.02", body=nowhere, wait_for_active_shards=0)
    assert found(loaded.url, ON_MONDAY) == 40
    assert found(loaded.url, Search(ended=(0, DAY * 1000))) == 0
    for search in (BY_ID, Search(ended=((MIDNIGHT - 9 * DAY) * 1000, (MIDNIGHT - DAY) * 1000))):
        with pytest.raises(CorehoursError, match=f"down, in {RAW}2026.02"):
            found(loaded.url, search)


def test_a_failed_shard_gives_its_reason(loaded):
    as_number = {"mappings": {"properties": {"GlobalJobId": {"type": "long"}}}}
    loaded.api.indices.create(index=RAW + "2020.01", body=as_number)
    for index in (RAW + "2*", RAW + "2020.01"):
        with pytest.raises(CorehoursError, match=rf"{RAW}2020\.01: .*For input string"):
            found(loaded.url, BY_ID, index=index)

import gzip
import json
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path

import pytest

from corehours.core.errors import CorehoursError
from corehours.demo.gracc import hit
from corehours.gracc.documents import Search
from corehours.gracc.export import Export
from tests.helpers import HTCONDOR, MONDAY, cli, job

JOBS = [job(1), job(2, cores=4)]
DOCUMENTS = HTCONDOR.documents(JOBS)
HITS = [hit(document) for document in DOCUMENTS]


def lines(values):
    return "".join(json.dumps(value) + "\n" for value in values)


def reply(hits=HITS, total=2, **changes):
    shards = {"total": 3, "successful": 3, "skipped": 1, "failed": 0}
    found = {"total": {"value": total, "relation": "eq"}, "hits": hits}
    return {"timed_out": False, "_shards": shards, "hits": found} | changes


def scroll(**second):
    return [reply(HITS[:1], _scroll_id="a"), reply(HITS[1:], _scroll_id="a", **second)]


def respelt(**changes):
    return lines(d | {name: change(d[name]) for name, change in changes.items()} for d in DOCUMENTS)


def reconcile(data, name="gracc.jsonl"):
    Path(name).write_bytes(data.encode() if isinstance(data, str) else data)
    return cli(
        "reconcile", HTCONDOR.write(JOBS), "--day", MONDAY, "--gracc", name, "--format", "json"
    )


FORMS = {
    "hits": lines(HITS),
    "bare documents": lines(DOCUMENTS),
    "BOM, CRLF and blank lines": "\ufeff" + lines(HITS).replace("\n", "\r\n\r\n"),
    "exported twice": lines(HITS * 2),
    "an array": json.dumps(HITS, indent=2),
    "a search's reply": json.dumps({"hits": {"total": {"value": 2}, "hits": HITS}}, indent=2),
    "a scroll, twice": lines(scroll() * 2),
    "a scroll that stops each page early": lines(scroll(terminated_early=True)),
    "a scroll in an array": json.dumps(scroll(), indent=2),
    "a search for each job": lines([reply(HITS[:1], 1), reply([], 0), reply(HITS[1:], 1)]),
    "with quarantine": lines([*HITS, hit(DOCUMENTS[0] | {"Quarantine": "x"})]),
    "numbers as text": respelt(Processors=str, WallDuration=str),
    "times without a zone": respelt(EndTime=lambda text: text[:-1].replace("T", " ")),
    "times in another zone": respelt(
        EndTime=lambda text: text.replace("12:00:00Z", "07:00:00.000-05:00")
    ),
    "epoch milliseconds": respelt(
        EndTime=lambda text: int(datetime.fromisoformat(text).timestamp()) * 1000
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_an_export_as_people_make_it(form):
    [day] = reconcile(FORMS[form]).json
    assert (day["causes"], day["gracc"]["core_hours"]) == (
        {"matched": {"jobs": 2, "core_hours": 0}},
        5,
    )


def test_a_compressed_export():
    assert (
        reconcile(gzip.compress(lines(HITS).encode()), "gracc.jsonl.gz").json[0]["causes"][
            "matched"
        ]["jobs"]
        == 2
    )


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (lines(HITS)[:-30], "line 2: not JSON"),
        ("ProbeName,EndTime\n", "line 1: not JSON"),
        (lines([{"took": 3}]), "not one of GRACC's raw documents"),
        (respelt(WallDuration=lambda _: "PT1H"), "WallDuration = 'PT1H'"),
        (respelt(EndTime=lambda _: "03/02/2026 12:00"), "ISO 8601"),
        (json.dumps({"hits": {"total": {"value": 9}, "hits": HITS}}), "2 of the 9 documents"),
    ],
    ids=range(6),
)
def test_a_damaged_export_is_an_error_not_a_smaller_total(data, words):
    ran = reconcile(data)
    assert (ran.status, ran.out) == (2, "")
    assert words in ran.err


FAILURE = {"index": "raw", "reason": {"type": "x", "reason": "too much heap"}}
PARTIAL = {
    "empty": ("", "none of GRACC's raw documents"),
    "an empty array": ("\n[]\n", "none of GRACC's raw documents"),
    "only a summary": (lines([HITS[0] | {"_index": "summary"}]), "none of GRACC's raw documents"),
    "no hits": (lines([reply([])]), "0 of the 2 documents"),
    "capped": (lines([reply() | {"hits": {"total": {"value": 2, "relation": "gte"}, "hits": HITS}}]), "stopped counting at 2"),
    "uncounted": (lines([{"hits": {"hits": HITS}}]), "it has no `total`"),
    "terminated": (lines([reply(terminated_early=True)]), "terminated early"),
    "no index": (lines([reply([], 0, _shards={"total": 0})]), "matched no index"),
    "a page timed out": (lines(scroll(timed_out=True)), "line 2: the search timed out"),
    "a shard down": (lines(scroll(_shards={"total": 3, "successful": 2, "failed": 0})), "only 2 of 3 shards"),
    "a shard failed": (lines(scroll(_shards={"total": 3, "successful": 2, "failed": 1, "failures": [FAILURE]})), "raw: too much heap"),
    "one page twice": (lines(scroll()[:1] * 2), "1 of the 2 documents"),
    "a second scroll cut short": (lines([*scroll(), reply([HITS[0] | {"_id": "b"}])]), "1 of the 2 documents"),
    "an error": (lines([scroll()[0], {"error": {"reason": "No search context"}, "status": 404}]), "No search context"),
}  # fmt: skip


@pytest.mark.parametrize("case", PARTIAL)
def test_an_export_that_is_less_than_its_search_is_an_error(case):
    data, words = PARTIAL[case]
    ran = reconcile(data)
    assert (ran.status, ran.out) == (2, "")
    assert words in ran.err


def test_a_whole_reply_that_found_nothing_is_an_empty_export():
    [day] = reconcile(lines([reply([], 0)])).json
    assert day["causes"]["missing_in_gracc"]["jobs"] == 2


def test_the_replies_of_a_real_scroll_are_an_export(server):
    server.add(DOCUMENTS)
    replies = [server.api.search(index="gracc.*", body={"size": 1, "sort": "_doc"}, scroll="1m")]
    while replies[-1]["hits"]["hits"]:
        replies.append(server.api.scroll(scroll_id=replies[-1]["_scroll_id"], scroll="1m"))
    server.api.clear_scroll(scroll_id=replies[-1]["_scroll_id"])
    assert reconcile(lines(replies)).json[0]["causes"]["matched"]["jobs"] == 2
    assert reconcile(lines(replies[:1])).status == 2


def misshapen(value):
    """Copies with one part, at any depth, replaced by JSON of another kind."""
    yield from (None, "x", -1, 1.5, True, [], [None], {}, {"a": []})
    if isinstance(value, dict):
        yield from (value | {key: odd} for key in value for odd in misshapen(value[key]))
    elif isinstance(value, list) and value:
        yield from ([odd, *value[1:]] for odd in misshapen(value[0]))


def test_json_of_any_shape_is_read_or_clearly_refused():
    shards = {"total": 3, "successful": 2, "failed": 1, "failures": [FAILURE]}
    for odd in (*misshapen(reply()), *misshapen(reply([], 0, _shards=shards))):
        Path("odd.json").write_text(json.dumps(odd))
        with suppress(CorehoursError), closing(Export("odd.json")) as opened:
            assert (
                sum(page.num_rows for page in opened.find(Search())) > 0 or not odd["hits"]["hits"]
            )

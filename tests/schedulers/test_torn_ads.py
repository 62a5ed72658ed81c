"""A write that stops short leaves part of an ad, and the next ad follows at once."""

import random
import re
from itertools import accumulate, pairwise

import pytest

from corehours.demo import htcondor
from corehours.schedulers.chunk import Chunk
from corehours.schedulers.htcondor import whole_ads
from corehours.schedulers.htcondor.history import HistoryReader, LongReader
from tests.helpers import MIDNIGHT, SAMPLES, job, parse

HTCONDOR = SAMPLES / "htcondor"
KEPT = ["In", "ActivationDuration", "AccountingGroup", "Args", "Cmd"]


def records(data, reader):
    ends = [0, *(end.end() for end in reader.record_end.finditer(data))]
    return [data[start:end] for start, end in pairwise(ends)]


def case(name, path, reader=HistoryReader):
    data = b"".join(file.read_bytes() for file in sorted(HTCONDOR.glob(path)))
    line = f'Case = "{name}"\n'.encode()
    return next(ad.replace(line, b"") for ad in records(data, reader) if line in ad)


def rows(parsed):
    return parsed.jobs.drop_columns("file_offset").to_pylist()


def pair(path, torn, whole, reader=HistoryReader):
    return reader, case(torn, path, reader), case(whole, path, reader)


PAIRS = {
    "25": pair("spool/*", "cpus8", "removed_idle"),
    "23": pair("parallel-23/*", "parallel", "last"),
    "23, then a job that never ran": pair("parallel-23/*", "parallel", "parallel_removed"),
    "23, a job that never ran": pair("parallel-23/*", "parallel_removed", "vanilla"),
    "-long": pair("output/history.long", "gpu", "signal", LongReader),
    "-long, with a group": pair("output/history.long", "cpus8", "signal", LongReader),
    "generated": (
        HistoryReader,
        htcondor.record(job(1, cores=64, gpus=2)).encode(),
        htcondor.record(job(2)).encode(),
    ),
}


@pytest.mark.parametrize("name", PAIRS)
def test_the_next_ad_has_its_own_values_wherever_one_is_torn(name):
    reader, torn, whole = PAIRS[name]
    [expected] = rows(reader().parse(Chunk.of(whole), KEPT))
    last_line = torn.rindex(b"\n", 0, -1) + 1
    # Whole lines that sort before the next ad's first leave no sign but the banner's Offset.
    first_name = whole.partition(b" ")[0]
    cuts = [
        cut
        for cut in range(1, last_line + 3)
        if cut <= len(torn) - 1
        and not (torn[cut - 1] == 10 and max(re.findall(rb"(?m)^\w+", torn[:cut])) < first_name)
    ]
    parsed = reader().parse(Chunk.of(b"".join(torn[:cut] + whole for cut in cuts)), KEPT)
    assert [cut for cut, row in zip(cuts, rows(parsed), strict=True) if row != expected] == []
    assert [reject.reason[:9] for reject in parsed.rejects] == ["cut short"] * len(cuts)


@pytest.mark.parametrize("name", [name for name in PAIRS if "-long" not in name])
def test_a_torn_banner_takes_no_line_from_the_next_ad(name):
    reader, torn, whole = PAIRS[name]
    expected = rows(reader().parse(Chunk.of(torn + whole), KEPT))
    cuts = range(torn.rindex(b"\n***") + len("\n*** "), len(torn))
    parsed = reader().parse(Chunk.of(b"".join(torn[:cut] + whole for cut in cuts)), KEPT)
    assert (rows(parsed), parsed.rejects) == (expected * len(cuts), [])


def as_a_schedd_appends(*writes):
    """Each banner's Offset is where the file's last line started before its ad was written."""
    data = b""
    for write in writes:
        offset = data.rfind(b"\n", 0, -1) + 1
        data += re.sub(rb"(?m)^\*\*\* Offset = \d+", b"*** Offset = %09d" % offset, write)
    return data


@pytest.mark.parametrize("later_ads", [0, 1])
def test_a_banners_offset_shows_a_tear_that_leaves_no_other_sign(later_ads):
    whole = PAIRS["23"][2]
    writes = [whole, whole, b'AccountingGroup = "g.x"\nAcctGroup = "g"\n', whole]
    parsed = parse(as_a_schedd_appends(*writes, *[whole] * later_ads))
    assert parsed.jobs["owner_group"].to_pylist() == [None] * (3 + later_ads)
    assert [reject.text for reject in parsed.rejects] == [
        'AccountingGroup = "g.x"\nAcctGroup = "g"'
    ]


def test_tears_in_a_row_are_each_shown_by_their_offsets():
    whole, torn = PAIRS["23"][2], b'AcctGroup = "g"\n'
    parsed = parse(as_a_schedd_appends(whole, torn, whole, torn, whole, whole))
    assert (parsed.jobs["owner_group"].to_pylist(), len(parsed.rejects)) == ([None] * 4, 2)


def test_offsets_that_an_edit_has_shifted_show_no_tear():
    data = (HTCONDOR / "spool/history").read_bytes()
    for name in (b"Requirements", b"CondorVersion", b"Rank", b"LastPublicClaimId", b"MyType"):
        parsed = parse(re.sub(rb"(?m)^%s = .*\n" % name, b"", data))
        assert (parsed.jobs.num_rows, parsed.rejects) == (20, [])


def shuffled(ad, seed):
    lines = ad.splitlines(keepends=True)
    random.Random(seed).shuffle(lines)
    return "".join(lines)


def test_ads_in_no_order_are_whole():
    text = "".join(
        htcondor.with_banner(job(n), shuffled(htcondor.ad(job(n)), n)) for n in range(999)
    )
    parsed = parse(text)
    assert (parsed.jobs.num_rows, parsed.rejects) == (999, [])


@pytest.mark.parametrize("seed", range(4))
def test_an_ad_in_no_order_has_its_own_values_or_is_a_reject(seed):
    torn = shuffled(htcondor.ad(job(1, cores=64, gpus=2, is_payload=True)), seed).encode()
    whole = shuffled(htcondor.ad(job(2)), seed + 100).encode() + b"*** Offset = 000000000\n"
    cuts = range(1, len(torn), 31)
    parsed = parse(
        as_a_schedd_appends(*(w for cut in cuts for w in (whole, torn[:cut], whole)), whole)
    )
    [expected] = rows(parse(whole))
    assert [row for row in rows(parsed) if row != expected] == []
    torn_starts = accumulate((cut + 2 * len(whole) for cut in cuts[:-1]), initial=len(whole))
    assert set(torn_starts) <= {reject.offset for reject in parsed.rejects}


def test_an_ad_whose_start_cannot_be_found_is_a_reject_too():
    whole = 'ClusterId = 2\nProcId = 0\nGlobalJobId = "ap#2.0#1"\nRequestCpus = 1\n***\n'
    parsed = parse("RequestCpus = 64\nMachineAttrCpus0 = 64\n" + whole)
    assert parsed.jobs.num_rows == 0
    assert [reject.reason[:9] for reject in parsed.rejects] == ["cut short"] * 2


@pytest.mark.parametrize("seed", range(40))
def test_an_old_version_repeats_its_clusters_attributes_and_the_last_wins(seed):
    cluster = shuffled(
        'ClusterId = 5\nOwner = "a"\nQDate = 1300000000\nCmd = "/bin/x"\nIn = "a"\nArgs = "0"\n'
        "RemoteWallClockTime = 0.0\nCompletionDate = 0\nJobStatus = 1\nRequestCpus = 1\n"
        'CondorVersion = "$CondorVersion: 7.4.3 Aug  4 2010 $"\n',
        seed,
    )
    own = shuffled(
        'ProcId = 1\nGlobalJobId = "ap#5.1#1"\nIn = "b"\nArgs = "1"\nJobStatus = 4\n'
        "RemoteWallClockTime = 60.0\nCompletionDate = 1300000100\n",
        seed,
    )
    parsed = parse(cluster + own + "***\n")
    assert parsed.rejects == []
    assert parsed.jobs.select(["wall_seconds", "arguments"]).to_pylist() == [
        {"wall_seconds": 60, "arguments": "1"}
    ]


def test_an_ad_without_its_first_lines_is_a_reject():
    whole = PAIRS["25"][1]
    parsed = parse(whole[whole.index(b"MyType") :] + whole)
    assert parsed.jobs.num_rows == 1
    assert [reject.reason for reject in parsed.rejects] == [
        "cut short: its first lines are missing"
    ]


def test_the_ad_after_a_torn_line_is_kept_as_it_was_written():
    reader, torn, whole = PAIRS["23"]
    chunk = Chunk.of(torn[:1000] + whole)
    [start] = reader().parse(chunk).jobs["file_offset"].to_pylist()
    assert whole_ads.original(reader(), chunk, start) == whole_ads.original(
        reader(), Chunk.of(whole), 0
    )


def test_a_torn_line_of_xml_lends_nothing_to_the_next_ad():
    def ad(number, more=""):
        return f'<c>\n    <a n="GlobalJobId"><s>ap#{number}.0#1</s></a>\n{more}</c>\n'

    torn = ad(1, '    <a n="RequestGpus"><i>4</i></a>\n    <a n="QDate"><i>17').removesuffix(
        "</c>\n"
    )
    parsed = parse("<classads>\n" + torn + ad(2))
    assert parsed.jobs.select(["job_id", "gpus"]).to_pylist() == [{"job_id": "2.0", "gpus": None}]
    assert len(parsed.rejects) == 1


def test_a_torn_ad_is_dated_by_its_own_end_if_that_is_left():
    torn = htcondor.ad(job(1, end=60))
    texts = [torn[: torn.index("\nEnteredCurrentStatus") + more] for more in (0, 28, 40)]
    parsed = parse("".join(text + htcondor.record(job(2)) for text in texts))
    assert [reject.time for reject in parsed.rejects] == [None, None, (MIDNIGHT + 60) * 1000]

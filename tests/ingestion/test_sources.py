"""A file belongs to one source."""

from pathlib import Path

import pytest

import corehours
from tests.helpers import GRIDENGINE, HTCONDOR, append, both_schedulers, cli, cli_json, job, select


def by_source(table="jobs"):
    return dict(select("source, count(*)", table=table, where="true GROUP BY source"))


def configure(**paths):
    Path("corehours.toml").write_text(
        "".join(f'[sources.{n}]\npath = "{p}"\n' for n, p in paths.items())
    )


def test_a_path_under_a_configured_path_takes_its_source():
    configure(pool="spool")
    corehours.ingest(HTCONDOR.write([job(1)], "spool/history.20260302T000000"))
    assert by_source() == {"pool": 1}
    assert "belongs to source 'pool'" in cli("ingest", "spool", "--source", "other").err


@both_schedulers
def test_rows_under_a_default_name_move_when_their_path_is_configured(scheduler):
    gone = scheduler.write([job(1), job(2)], f"a/{scheduler.file}.1")
    append(gone, "broken\n***\n" if scheduler is HTCONDOR else "broken\n")
    scheduler.write([job(3)], f"a/{scheduler.file}")
    corehours.ingest(["a", scheduler.write([job(4)], "b/history")])
    gone.unlink()
    configure(first="a")
    corehours.ingest()
    assert (by_source(), by_source("rejects")) == ({"first": 3, scheduler.name: 1}, {"first": 1})
    configure(renamed="a", second="b")
    corehours.ingest()
    assert by_source() == {"renamed": 3, "second": 1}
    assert [status["source"] for status in cli_json("status")] == ["renamed", "second"]


def test_rows_follow_a_copy_that_is_given_a_name():
    corehours.ingest(HTCONDOR.write([job(1)]))
    corehours.ingest(HTCONDOR.write([job(1), job(2)], "copy"), source="pool")
    assert by_source() == {"pool": 2}
    corehours.ingest(HTCONDOR.write([job(1), job(2), job(3)]))
    assert by_source() == {"pool": 3}


def test_a_file_cannot_count_under_two_names():
    corehours.ingest(HTCONDOR.write([job(1)]), source="a")
    with pytest.raises(corehours.CorehoursError, match="already in source 'a'"):
        corehours.ingest("history", source="b")
    assert by_source() == {"a": 1}


def test_a_source_holds_one_scheduler():
    corehours.ingest(HTCONDOR.write([job(1)]), source="a")
    with pytest.raises(corehours.CorehoursError, match="a --source of its own"):
        corehours.ingest(GRIDENGINE.write([job(1)]), source="a")


def test_a_sources_attributes_are_kept():
    HTCONDOR.write([job(1)])
    GRIDENGINE.write([job(1)])
    Path("corehours.toml").write_text(
        '[sources.a]\npath = "history"\nattributes = ["Iwd", "RequestDisk"]\n'
        '[sources.b]\npath = "accounting"\nattributes = ["department", "job_class"]\n'
    )
    corehours.ingest()
    assert select("source, attributes") == [
        ("a", {"Iwd": "/home/osg01/work/run1", "RequestDisk": "162084"}),
        ("b", {"department": "defaultdepartment"}),
    ]


@both_schedulers
@pytest.mark.parametrize("order", [1, -1])
def test_a_trimmed_copy_under_the_default_name_does_not_double_a_configured_source(
    scheduler, order
):
    configure(site="logs")
    scheduler.write([job(1), job(2)], f"logs/{scheduler.file}")
    for path in [scheduler.write([job(2)], "trimmed"), "logs"][::order]:
        corehours.ingest(path)
    assert (by_source(), len(cli_json("status"))) == ({"site": 2}, 1)


def test_a_folder_with_a_like_name_is_not_a_rotation():
    configure(one="ge")
    corehours.ingest(
        [
            GRIDENGINE.write([job(1)], "ge/accounting"),
            GRIDENGINE.write([job(2)], "ge-2/accounting").parent,
        ]
    )
    assert by_source() == {"one": 1, "gridengine": 1}

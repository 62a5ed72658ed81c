from datetime import UTC, date, datetime

import time_machine

import corehours
from corehours import config
from corehours.operations import schedule
from corehours.operations.alerts import alerts
from corehours.periods import Period
from tests.helpers import export


def kinds():
    return [
        (alert.source, alert.kind, alert.day and str(alert.day)) for alert in alerts(config.load())
    ]


def test_each_source_has_a_banner_for_each_kind_of_trouble(site):
    export(site.documents(without_pool_day="2026-03-05"))
    with time_machine.travel("2026-03-31T03:00:00+00:00"):
        corehours.reconcile(first="2026-02-20", last="2026-03-31")
        assert kinds() == [("pool", "drift", "2026-03-05")]
    with time_machine.travel("2026-04-03T03:00:00+00:00"):
        corehours.reconcile(source="cluster", day="2026-04-01")
        assert kinds() == [
            ("cluster", "incomplete", "2026-04-01"), ("cluster", "stale", None),
            ("pool", "drift", "2026-03-05"), ("pool", "stale", None),
        ]  # fmt: skip


def test_an_open_day_is_rechecked_for_120_days(site):
    export(site.documents(without_pool_day="2026-03-05"))
    corehours.reconcile(day="2026-03-05")

    def rechecked(day):
        return list(map(str, schedule.with_rechecks(config.load(), "pool", day)))

    assert rechecked(date(2026, 7, 3)) == ["2026-03-05", "2026-06-26 to 2026-07-03"]
    assert rechecked(date(2026, 7, 4)) == ["2026-06-27 to 2026-07-04"]
    assert rechecked(date(2026, 3, 3)) == ["2026-02-28 to 2026-03-03"]
    # Those two runs never came to a verdict.
    assert rechecked(date(2026, 8, 1)) == ["2026-07-03 to 2026-07-04", "2026-07-25 to 2026-08-01"]


def test_a_trial_against_another_gracc_raises_no_alert(site):
    site.configure('[gracc]\nurl = "gracc.jsonl"\n[alerts]\nstale_after_hours = 0')
    assert corehours.reconcile(day="2026-03-05", gracc=export([], "other.jsonl")).status == "drift"
    assert kinds() == []


def test_a_day_is_checked_only_after_graccs_lag():
    for minute, settled in ((119, False), (120, True)):
        with time_machine.travel(datetime(2026, 3, 3, minute // 60, minute % 60, tzinfo=UTC)):
            assert (
                schedule.is_settled(config.load(), Period(date(2026, 3, 2), date(2026, 3, 2)))
                == settled
            )

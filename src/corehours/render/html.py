"""Self-contained pages. Jinja escapes every value, and a page that is saved runs no script."""

import base64
import hashlib
import re
from collections.abc import Collection, Sequence
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
from markupsafe import Markup, escape

from corehours.core.periods import Period
from corehours.core.verdicts import CAUSES, Verdict, combined
from corehours.render import text

if TYPE_CHECKING:
    import pyarrow as pa

_LISTED_JOBS = 100


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("corehours.render"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(cell=text.cell, amount=text.number, words=text.words, prose=_prose)
    environment.globals.update(CAUSES=CAUSES, usage=text.usage)
    return environment


def _prose(sentence: str) -> Markup:
    """Messages mark commands with backticks."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(sentence)))


def page(template: str, **values: object) -> str:
    """Fills in a template of render/templates."""
    return (
        _environment()
        .get_template(f"{template}.html")
        .render({"trail": (), "refreshes": False, "script": None} | values)
    )


def page_in_airflow(template: str, **values: object) -> str:
    """Fills in a template, with the one script that is allowed: it follows Airflow's dark mode."""
    script = (Path(__file__).parent / "templates" / "in_airflow.js").read_bytes()
    digest = f"sha256-{base64.b64encode(hashlib.sha256(script).digest()).decode()}"
    return page(template, script={"text": Markup(script.decode()), "digest": digest}, **values)


def reconciliation(verdicts: Sequence[Verdict], findings: pa.Table) -> str:
    """The page of `reconcile --html`. The verdicts are in the order of source and day."""
    by_source = (list(days) for _, days in groupby(verdicts, lambda verdict: verdict.source))
    sources = [checked(days, findings) for days in by_source]
    period = Period(verdicts[0].day, verdicts[-1].day)
    return page("reconciliation", title=f"Core hours against GRACC, {period}", sources=sources)


def checked(
    days: Sequence[Verdict], findings: pa.Table, usual_graccs: Collection[str] = ()
) -> dict[str, Any]:
    """What a page shows of one source's days."""
    from corehours.reconciliation.findings import drifting, jobs_by_hour, largest
    from corehours.render import charts
    from corehours.render.reconciliation import notes

    whole = combined(days)
    steps = [
        (name, share.core_hours, CAUSES[name].counts_as)
        for name, share in whole.causes.items()
        if name != "matched"
    ]
    drawn = {
        "From local to GRACC, by cause": charts.waterfall(
            whole.local.core_hours, steps, whole.gracc.core_hours
        )
    }
    if by_hour := jobs_by_hour(findings, days):
        hours = [f"{hour:02}" for hour in range(24)]
        drawn["Differing jobs by the hour of their end (UTC)"] = charts.columns(
            hours, by_hour, "jobs", stacked=True
        )
    if len(days) > 1:
        sides = {
            "Local": [d.local.core_hours for d in days],
            "GRACC": [d.gracc.core_hours for d in days],
        }
        drawn["Both sides per day"] = charts.lines([day.day for day in days], sides, "core-hours")
    return {
        "whole": whole,
        "days": days,
        "caveats": sorted(filter(None, {day.caveat(usual_graccs) for day in days})),
        "is_accepted": whole.status != "ok" and not any(day.is_open for day in days),
        "diagnosis": list(notes(days, lambda day: day.notes)),
        "failed_checks": list(notes(days, lambda day: [c.sentence for c in day.failed_checks])),
        "charts": drawn,
        "jobs": largest(findings, days, _LISTED_JOBS),
        "drifting": drifting(findings, days).num_rows,
    }

"""Great Expectations' Data Docs, from stored outcomes. Only the process of judge.py imports this.

Its own page frame loads scripts, styles and a logo from other hosts, so its sections go in ours.
"""

import re
from collections.abc import Collection, Sequence
from functools import cache
from html import escape
from typing import Any

import great_expectations as gx
from great_expectations.core import ExpectationSuiteValidationResult, ExpectationValidationResult
from great_expectations.expectations.expectation_configuration import ExpectationConfiguration
from great_expectations.render.renderer import ValidationResultsPageRenderer
from great_expectations.render.view import DefaultJinjaPageView
from markupsafe import Markup

from corehours.core.verdicts import Outcome, Verdict, percent
from corehours.render import html

_SECTIONS = """
{% for section in sections %}{% set section_loop = loop %}{% include "section.j2" %}{% endfor %}
"""


def suite_pages(verdict: Verdict) -> list[dict[str, Any]]:
    """For each suite that a day was tested with: its name, its failures, and its page and file name."""
    pages = []
    for number, suite in enumerate(dict.fromkeys(each.suite for each in verdict.validation), 1):
        outcomes = [each for each in verdict.validation if each.suite == suite]
        ran = [each for each in outcomes if each.success is not None]
        not_run = [each.note for each in outcomes if each.success is None]
        page = html.page(
            "data_docs_suite",
            title=f"{suite}: {verdict.source}, {verdict.day}",
            trail=[("Data Docs", "index.html")],
            verdict=verdict,
            failed=[check.sentence for check in verdict.failed_checks if check.suite == suite],
            not_run=not_run,
            sections=Markup(_sections(verdict, suite, ran)) if ran else "",
        )
        pages.append(
            {
                "suite": suite,
                "failed": sum(not each.success for each in ran),
                "not_run": len(not_run),
                "file": f"{verdict.source}.{verdict.day}.{number}.html",
                "html": page,
            }
        )
    return pages


def index_page(days: Sequence[dict[str, Any]], usual_graccs: Collection[str]) -> str:
    """A row for each source and day, with its verdict and links to its `suite_pages`."""
    return html.page("data_docs_index", title="Data Docs", days=days, usual_graccs=usual_graccs)


def _sections(verdict: Verdict, suite: str, outcomes: Sequence[Outcome]) -> str:
    met = sum(bool(each.success) for each in outcomes)
    validated = ExpectationSuiteValidationResult(
        success=met == len(outcomes),
        results=list(map(_result, outcomes)),
        suite_name=suite,
        statistics={
            "evaluated_expectations": len(outcomes),
            "successful_expectations": met,
            "unsuccessful_expectations": len(outcomes) - met,
            "success_percent": percent(met, len(outcomes)),
        },
        meta={
            "great_expectations_version": gx.__version__,
            "run_id": {"run_name": str(verdict.day), "run_time": verdict.checked_at.isoformat()},
            "batch_spec": {"data_asset_name": verdict.source},
        },
    )
    sections = _template().render(ValidationResultsPageRenderer().render(validated).to_json_dict())
    # Its links lead to pages that are not written, or unfold something by a script.
    return re.sub(r"</?a\b[^>]*>", "", sections.replace("Show more info...", ""))


@cache
def _template() -> Any:
    return DefaultJinjaPageView().env.from_string(_SECTIONS)


def _result(outcome: Outcome) -> Any:
    """A description takes the place of an expectation's own sentence, so any type can carry it."""
    description = escape(outcome.note).replace("$", "&#36;")
    kind, kwargs = "expect_table_row_count_to_be_between", {}
    if outcome.column:
        kind, kwargs = "expect_column_to_exist", {"column": escape(outcome.column)}
    result: dict[str, object] = {"observed_value": outcome.observed}
    if outcome.unexpected:
        result |= {
            "element_count": outcome.rows,
            "unexpected_count": outcome.unexpected,
            "unexpected_percent": percent(outcome.unexpected, outcome.rows),
            "partial_unexpected_list": [f"job {escape(each)}" for each in outcome.job_ids],
        }
    return ExpectationValidationResult(
        success=outcome.success,
        expectation_config=ExpectationConfiguration(kind, kwargs, description=description),
        result=result,
    )

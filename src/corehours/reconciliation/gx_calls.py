"""The calls into Great Expectations, with a guard wherever it would let a mistake pass in silence."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from string import Template
from typing import Any

import great_expectations as gx
import pandas as pd
from great_expectations.data_context.types.base import ProgressBarsConfig
from great_expectations.execution_engine import pandas_execution_engine
from great_expectations.expectations import registry
from great_expectations.expectations.expectation_configuration import ExpectationConfiguration
from great_expectations.util import convert_to_json_serializable

from corehours.core.errors import nearest_name
from corehours.reconciliation.suites import Check

# The numbers of all the rows that fail, and nothing else that grows with them.
_RESULT_FORMAT = {
    "result_format": "COMPLETE",
    "exclude_unexpected_values": True,
    "return_unexpected_index_query": False,
}


@dataclass(frozen=True)
class Answer:
    """What Great Expectations said of one expectation on one data frame."""

    success: bool
    observed: Any
    unexpected: int
    unexpected_rows: Any
    """Their positions in the frame."""
    exception: str
    """Why it could not run, which Great Expectations reports as an ordinary failure."""

    def raise_if_unable(self, check: Check) -> None:
        """Raises CorehoursError if the expectation did not run."""
        if self.exception:
            raise check.error(f"Great Expectations says: {self.exception.rstrip('.')}.")


def validate(checks: Sequence[Check], frame: pd.DataFrame) -> list[Answer]:
    """One answer for each check, in their order."""
    # Asking which rows fail doubles the cost, and on most days none does.
    strict = {n: check for n, check in enumerate(checks) if _allows_no_failing_row(check)}
    met = {n: a for n, a in _validate(strict, frame, "BOOLEAN_ONLY").items() if a.success}
    others = {n: check for n, check in enumerate(checks) if n not in met}
    answers = met | _validate(others, frame, _RESULT_FORMAT)
    return [answers[number] for number in range(len(checks))]


def _allows_no_failing_row(check: Check) -> bool:
    return getattr(_expectation(check), "mostly", None) == 1


def _validate(
    checks: Mapping[int, Check], frame: pd.DataFrame, detail: object
) -> dict[int, Answer]:
    if not checks:
        return {}
    # Results come back in another order.
    numbered = [
        _expectation(check).copy(update={"meta": {"number": number}})
        for number, check in checks.items()
    ]
    batch = _batch_definition().get_batch({"dataframe": frame})
    validated = batch.validate(gx.ExpectationSuite("checks", numbered), result_format=detail)
    answers = {each.expectation_config.meta["number"]: _answer(each) for each in validated.results}
    if lost := checks.keys() - answers.keys():
        raise checks[min(lost)].error("Great Expectations gave no result for it.")
    return answers


def sentence(check: Check) -> str:
    """What a check expects, in the words of Data Docs."""
    return _built(check)[1]


@cache
def _batch_definition() -> Any:
    pandas_execution_engine.HASH_THRESHOLD = 0  # Else each frame is fingerprinted, twice.
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas("corehours").add_dataframe_asset("rows")
    return asset.add_batch_definition_whole_dataframe("all")


def _answer(validated: Any) -> Answer:
    result, info = validated.result, validated.exception_info or {}
    raised = [
        str(each["exception_message"]) or "an error without a message"
        for each in ([info] if "raised_exception" in info else info.values())
        if each["raised_exception"]
    ]
    rows = result.get("unexpected_index_list")
    observed = result.get("observed_value")
    if observed is None and rows is None:  # As from the expectations on distinct values.
        missing = (f"no {value}" for value in result.get("partial_missing_list") or ())
        observed = [*(result.get("partial_unexpected_list") or ()), *missing] or None
    return Answer(
        success=bool(validated.success),
        observed=convert_to_json_serializable(observed),
        unexpected=0 if rows is None else int(result["unexpected_count"]),
        unexpected_rows=rows or [],
        exception=" ".join(raised[0].split()) if raised else "",
    )


def _expectation(check: Check) -> Any:
    return _built(check)[0]


def _built(check: Check) -> tuple[Any, str]:
    """A suite would drop an expectation of an unknown type, with only a line in its log."""
    if check.type not in (known := _known_types()):
        raise check.error(f"There is no such type. {nearest_name(check.type, known)}")
    try:
        return _build(json.dumps([check.type, check.kwargs, check.parameters]))
    except Exception as error:
        said = " ".join(str(error).split()).rstrip(".")
        raise check.error(f"Great Expectations refuses its `kwargs`: {said}.") from None


@cache
def _known_types() -> set[str]:
    return set(registry.list_registered_expectation_implementations())


@cache
def _build(written: str) -> tuple[Any, str]:
    kind, kwargs, parameters = json.loads(written)
    configuration = ExpectationConfiguration(kind, kwargs)
    configuration.process_suite_parameters(parameters)
    expectation = configuration.to_domain_obj()
    return expectation, _in_words(expectation) or f"{kind} {json.dumps(kwargs, ensure_ascii=False)}"


def _in_words(expectation: Any) -> str:
    try:
        render = registry.get_renderer_impl(expectation.expectation_type, "renderer.prescriptive")
        parts = render.renderer(configuration=expectation.configuration)[0].string_template
        words = Template(parts["template"]).safe_substitute(parts["params"])
    except Exception:  # Some types have no sentence, and its lack must not stop a check.
        return ""
    return re.sub(r"\s+", " ", words).strip().rstrip(".:") + "."

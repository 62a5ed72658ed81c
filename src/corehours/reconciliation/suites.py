"""Runs the Great Expectations suites."""

import json
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

os.environ["GX_ANALYTICS_ENABLED"] = "false"

import great_expectations as gx
import pandas as pd
from great_expectations.data_context.types.base import ProgressBarsConfig

from corehours.core.errors import CorehoursError


def failures(
    files: Sequence[str], rows: Sequence[Mapping[str, float]], parameters: Mapping[str, float]
) -> list[tuple[int, str, str, str]]:
    """The row, the suite, the measure and the message of each check that fails."""
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas("corehours").add_dataframe_asset("days")
    batch = asset.add_batch_definition_whole_dataframe("all").get_batch(
        {"dataframe": pd.DataFrame(rows)}
    )
    found = []
    for file in map(Path, files):
        written = json.loads(file.read_text(encoding="utf-8"))
        order = [expectation["kwargs"]["column"] for expectation in written["expectations"]]
        results = batch.validate(
            gx.ExpectationSuite(**written),
            result_format="COMPLETE",
            expectation_parameters=dict(parameters),
        ).results
        # An expectation whose type is misspelt is dropped with only a log line.
        if not order or len(results) != len(order):
            raise CorehoursError(
                f"Only {len(results)} of the {len(order)} checks in {file} ran. Mend it."
            )
        for result in sorted(results, key=lambda r: order.index(_config(r).kwargs["column"])):
            column, outcome = _config(result).kwargs["column"], result.result
            # No rows, a NaN and a missing column would each pass, or fail with no row to blame.
            if (
                outcome.get("element_count") != len(rows)
                or outcome.get("missing_count")
                or not rows
            ):
                raise CorehoursError(
                    f"The check on {column} in {file} lacked values to test. Mend it."
                )
            message = _config(result).meta["message"]
            found += [
                (int(row), file.stem, column, message.format(value=rows[row][column], **parameters))
                for row in outcome["unexpected_index_list"]
            ]
    return found


def _config(result: Any) -> Any:
    return result.expectation_config


def serve() -> None:
    """Answers one JSON request a line."""
    answers, sys.stdout = sys.stdout, sys.stderr
    for request in sys.stdin:
        try:
            answer: dict[str, Any] = {"failures": failures(**json.loads(request))}
        except Exception as error:
            answer = {"error": str(error)}
        print(json.dumps(answer), file=answers, flush=True)
    os._exit(0)  # Unloading its hundreds of modules would take longer than the checks did.

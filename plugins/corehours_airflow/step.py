"""A task whose log ends on what is wrong and what to do, and that links to the day."""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date
from typing import Any

from airflow.sdk import BaseOperator, BaseOperatorLink, RetryDecision, RetryPolicy
from airflow.sdk.exceptions import AirflowTaskTimeout

from corehours.config import Settings
from corehours.core.errors import CorehoursError, RetryableError
from corehours_airflow import links

OUTCOME = "outcome"
"""The XCom in which a step tells the run's last task what became of its source."""


class _Exit(SystemExit):
    """Airflow ends the log with a traceback for any other exception."""


@contextmanager
def without_traceback(link: Callable[[], str | None] = lambda: None) -> Iterator[None]:
    """Logs a CorehoursError sentence by sentence, with a link, and fails the task."""
    try:
        yield
    except CorehoursError as error:
        # Airflow does not wrap long lines.
        sentences = re.split(r"(?<=\.) (?=[A-Z])|\n", str(error))
        for line in (*sentences, *([f"Details: {address}"] if (address := link()) else [])):
            logging.getLogger("airflow.task").error("%s", line)
        raise _Exit(1) from error


class RetryWhatMayPass(RetryPolicy):
    """Retries a RetryableError, and no other CorehoursError. Airflow shows the reason above the log."""

    def evaluate(self, exception: BaseException, *_: Any, **__: Any) -> RetryDecision:
        """Decides on a failed task. Any other exception is left to Airflow's default."""
        if not isinstance(exception, _Exit):
            return RetryDecision.default()
        reason = str(exception.__cause__).splitlines()[-1]
        if isinstance(exception.__cause__, RetryableError):
            return RetryDecision.retry(reason=reason)
        return RetryDecision.fail(reason)


class _PageLink(BaseOperatorLink):
    name = "Core hours"

    def get_link(self, operator: Any, *, ti_key: Any) -> str:
        return str(operator.link)


class Step(BaseOperator):
    """Calls the function of its name in `work`.

    `given` is a source's name, or the check that the step before has passed on.
    """

    template_fields = ("given",)
    operator_extra_links = (_PageLink(),)

    def __init__(self, *, given: Any, **options: Any) -> None:
        super().__init__(**options)
        self.given = given
        self.day: date | None = None
        """The one that the link goes to."""

    @property
    def source(self) -> str:
        """The name of the source that this task is for."""
        return str(self.given if isinstance(self.given, str) else self.given["source"])

    @property
    def link(self) -> str:
        """The address of the day's page; of the first page, while no day is known."""
        where = (self.source, self.day) if self.day else ()
        return links.from_outside(*where) or links.framed(links.page(*where))

    def execute(self, context: Any) -> object:
        """Loads the settings, and calls the task's function."""
        from corehours.api import monitoring
        from corehours_airflow import work

        self.context = context
        # The name in the UI. Airflow does not render the template for a task that exits.
        context["source_name"] = context["ti"].rendered_map_index = self.source
        with without_traceback(lambda: self.link):
            self.settings: Settings = monitoring.load_settings()
            return getattr(work, self.task_id.removeprefix("check."))(self)

    def tell(self, **outcome: object) -> None:
        """Leaves this source's outcome for the run's last task."""
        self.context["ti"].xcom_push(OUTCOME, {"source": self.source, **outcome})

    @contextmanager
    def noting_failure(self, step: str, days: list[date]) -> Iterator[None]:
        """Records an error or a timeout of the block in the lake, and for the run's last task."""
        from corehours.api import monitoring

        try:
            with monitoring.noting_failure(self.settings, self.source, step, days):
                try:
                    yield
                except AirflowTaskTimeout:
                    raise RetryableError(
                        f"{self.task_id} was stopped after {self.execution_timeout}. If it needs "
                        "longer, raise COREHOURS_TIMEOUT_MINUTES."
                    ) from None
        except Exception as error:
            self.tell(reason=str(error))
            raise

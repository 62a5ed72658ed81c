"""A task whose log ends on what is wrong and what to do, and that links to the day."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date
from typing import Any

from airflow.sdk import BaseOperator, BaseOperatorLink
from airflow.sdk.exceptions import AirflowTaskTimeout

from corehours.config import Settings
from corehours.errors import CorehoursError, RetryableError
from corehours.lake import site
from corehours_airflow import links

OUTCOME = "outcome"
"""The XCom in which a step tells the run's last task what became of its source."""


class GaveUp(SystemExit):
    """Airflow ends the log with a traceback for any other exception."""


@contextmanager
def without_traceback(link: Callable[[], str | None] = lambda: None) -> Iterator[None]:
    try:
        yield
    except CorehoursError as error:
        details = [f"Details: {address}"] if (address := link()) else []
        for line in (*str(error).splitlines(), *details):
            logging.getLogger("airflow.task").error("%s", line)
        raise (SystemExit if isinstance(error, RetryableError) else GaveUp)(1) from None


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
        return str(self.given if isinstance(self.given, str) else self.given["source"])

    @property
    def link(self) -> str:
        where = (self.source, self.day) if self.day else ()
        return links.from_outside(*where) or links.framed(links.page(*where))

    def execute(self, context: Any) -> object:
        from corehours_airflow import work

        self.context = context
        self.context["source_name"] = self.source
        with without_traceback(lambda: self.link):
            self.settings: Settings = site.load()
            return getattr(work, self.task_id.removeprefix("check."))(self)

    def tell(self, **outcome: object) -> None:
        self.context["ti"].xcom_push(OUTCOME, {"source": self.source, **outcome})

    @contextmanager
    def noting_failure(self, step: str, days: list[date]) -> Iterator[None]:
        from corehours.operations import failures

        try:
            with failures.noting(self.settings, self.source, step, days):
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

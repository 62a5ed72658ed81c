"""Airflow finds this through the package's entry point, and loads it in every process."""

from typing import Any

from airflow.plugins_manager import AirflowPlugin

from corehours_airflow import banner, links
from corehours_airflow.timetable import WholeWeeks


async def _pages(*request: Any) -> None:
    """Only the API server should pay for importing a web framework."""
    from corehours_airflow.pages import app

    await app(*request)


class CorehoursPlugin(AirflowPlugin):
    """Adds the pages, their menu entry, the weekly timetable and the banner to Airflow."""

    name = "corehours"
    timetables = [WholeWeeks]  # noqa: RUF012
    fastapi_apps = [{"app": _pages, "url_prefix": links.PREFIX, "name": "Core hours"}]  # noqa: RUF012
    external_views = [  # noqa: RUF012
        {
            "name": "Core hours",
            "href": links.page(),
            "destination": "nav",
            "url_route": links.VIEW,
        }
    ]

    @classmethod
    def on_load(cls, *args: Any, **kwargs: Any) -> None:
        """Installs the banner."""
        banner.install()

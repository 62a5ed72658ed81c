"""The DAGs of the installed package, for `[dag_processor] dag_bundle_config_list`."""

from typing import Any

from airflow.dag_processing.bundles.local import LocalDagBundle

from corehours.core import resources


class CorehoursDags(LocalDagBundle):
    """A DAG bundle of the package's own dags folder."""

    def __init__(self, **options: Any) -> None:
        super().__init__(path=str(resources.folder("dags")), **options)

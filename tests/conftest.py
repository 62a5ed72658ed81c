import os
from collections import Counter

import duckdb
import pytest
import time_machine
from hypothesis import HealthCheck, settings

from tests.helpers import THOROUGH, export
from tests.services import opensearch

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "opensearch_server" in item.fixturenames:
            item.add_marker(pytest.mark.service)
    if not THOROUGH:
        items[:] = _share_of(items)


def _share_of(items):
    """Every second case of a slow test that has many, and every third of those repeated on a server."""
    cases, seen = Counter(item.function for item in items), Counter()
    for item in items:
        on_server = hasattr(item, "callspec") and item.callspec.params.get("load") == "server"
        is_one_of_many = item.get_closest_marker("slow") and cases[item.function] >= 6
        every = 3 if on_server else 2 if is_one_of_many else 1
        if seen[item.function, on_server] % every == 0:
            yield item
        seen[item.function, on_server] += 1


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test has a folder of its own, and no way to the public GRACC."""
    for name in [name for name in os.environ if name.startswith("COREHOURS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("COREHOURS_GRACC", str(tmp_path / "gracc.jsonl"))
    monkeypatch.setenv("COREHOURS_DEBUG", "1")
    monkeypatch.setenv("CONDOR_CONFIG", os.devnull)
    monkeypatch.setattr("corehours.config.loading.SYSTEM_FILE", tmp_path / "etc/corehours.toml")
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True, scope="session")
def one_thread_for_each_database():
    """Tests run side by side on tiny tables, where more threads only wait for each other."""
    connect = duckdb.connect

    def with_one_thread(*arguments, config=(), **options):
        return connect(*arguments, config={"threads": 1, **dict(config)}, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(duckdb, "connect", with_one_thread)
        yield


@pytest.fixture
def after_the_samples():
    with time_machine.travel("2027-01-05T12:00:00+00:00"):
        yield


@pytest.fixture
def small_chunks(monkeypatch):
    """Makes small inputs take the paths of large ones."""
    monkeypatch.setattr("corehours.ingestion.files.chunks.CHUNK_BYTES", 20_000)
    monkeypatch.setattr("corehours.lake.stage.BYTES_IN_MEMORY", 100_000)
    monkeypatch.setattr("corehours.lake.stage._FEW_DAYS", 5)
    monkeypatch.setattr("corehours.lake.commit.ROWS_IN_MEMORY", 150)


@pytest.fixture(scope="session")
def opensearch_server():
    with opensearch.running() as server:
        yield server


@pytest.fixture
def server(opensearch_server):
    opensearch_server.clear()
    return opensearch_server


@pytest.fixture(params=["file", pytest.param("server", marks=pytest.mark.service)])
def load(request):
    """Puts documents into a GRACC of either kind, and returns where that is."""

    def load(documents):
        if request.param == "file":
            return export(documents)
        (server := request.getfixturevalue("server")).add(documents)
        return server.url

    return load

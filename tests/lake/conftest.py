import shutil

import pytest

from tests.lake.sites import make_site, on_day


@pytest.fixture
def site(tmp_path_factory, monkeypatch):
    """It is made once. A lake knows its sources' paths, so each test gets it back in the same place."""
    folder, kept = (tmp_path_factory.getbasetemp() / name for name in ("site", "site-as-made"))
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(kept, folder) if kept.exists() else folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("COREHOURS_GRACC", str(folder / "gracc.jsonl"))
    if not kept.exists():
        with on_day(5):
            make_site()
        shutil.copytree(folder, kept)
    with on_day(6):
        yield

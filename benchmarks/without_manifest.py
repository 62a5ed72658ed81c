"""The `corehours` program with the manifest's work taken out, to time it against. It is not safe."""

import os

from corehours.cli.main import main
from corehours.lake import manifest, seals, survey


def _unchecked(lake, table, sources, period=None, **_):
    if not period:
        return survey.Survey([f"{lake.root}/{table}/source={name}/*/*" for name in sources])
    places = (place for source in sources for place in lake.places(table, source))
    wanted = (each for each in places if each.day and period.first <= each.day <= period.last)
    return survey.Survey([str(lake.root / each.path) for each in wanted])


def _without_files(lake, source, table, stored):
    return manifest.Manifest(**stored | {"files": {}})


survey.survey, survey.commit, survey.was_copied = _unchecked, lambda *_: [], lambda *_: False
seals.read = lambda handle: seals.Seal(1, rows=os.fstat(handle).st_size // 1000)
seals.close = lambda _: seals.Seal(1)
manifest._loaded = _without_files
main()

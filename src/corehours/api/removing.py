"""The functions that remove data. Each says first what would go, and needs a yes."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date

from corehours.api.call import Call
from corehours.api.files import explaining_file_errors
from corehours.api.listener import Listener
from corehours.api.table import Table
from corehours.config import StrPath
from corehours.core import periods
from corehours.render.text import count


@dataclass(repr=False, kw_only=True)
class Removal(Table):
    """What a function has removed, or would remove."""

    question: str
    """What to ask a person before going ahead."""
    is_done: bool = False


Yes = bool | Callable[[Removal], bool]
"""Whether to go ahead; or a function that is shown what would go, and decides."""


def _is_confirmed(removal: Removal, yes: Yes) -> bool:
    # Only True counts, since a text such as "no" would pass for one.
    if (yes(removal) if callable(yes) else yes) is True:
        return True
    removal.warnings.append("Nothing was changed. To go ahead, pass yes=True.")
    return False


@explaining_file_errors()
def prune(
    *,
    before: str | date,
    yes: Yes = False,
    source: str | None = None,
    lake: StrPath | None = None,
    config: StrPath | None = None,
    listener: Listener | None = None,
) -> Removal:
    """Removes the records before a day, for good. Verdicts and sign-offs stay.

    Without `yes=True`, it only returns what would go.
    """
    from corehours.upkeep import prune as pruning
    from corehours.upkeep.sources import Holding

    call, day = Call(lake, config, listener), periods.parse_day(before)
    going = pruning.what_goes(call.lake, source, day)
    records = count(sum(each.records for each in going), "record")
    result = Removal(
        columns=Holding._fields,
        rows=[each._asdict() for each in going],
        question=f"Remove these {records}, and never ingest any from before {day} again?",
    )
    if _is_confirmed(result, yes):
        with call.progress("Pruning", "source") as progress:
            pruning.prune(call.settings, source, day, progress)
        result.is_done = True
        result.notes.append(f"Removed {records} from before {day}.")
    return result


@explaining_file_errors()
def forget(
    *,
    owner: str,
    yes: Yes = False,
    lake: StrPath | None = None,
    config: StrPath | None = None,
    listener: Listener | None = None,
) -> Removal:
    """Replaces a person's user name and their jobs' arguments everywhere, for good. The hours stay.

    Without `yes=True`, it only returns how many records they have.
    """
    from corehours.upkeep import forget as forgetting

    call = Call(lake, config, listener)
    result = Removal(
        columns=("source", "records", "core_hours"),
        rows=forgetting.records_of(call.lake, owner),
        question=f"Replace the name and the arguments of {owner}, and remove each kept ad with that name?",
    )
    if _is_confirmed(result, yes):
        with call.progress("Rewriting", "file") as progress:
            stand_in = forgetting.forget(call.settings, owner, progress)
        result.is_done = True
        result.notes.append(
            f"They are now {stand_in}. Earlier backups, the history itself and GRACC still have the name."
        )
    return result


@explaining_file_errors()
def remove_source(
    name: str,
    *,
    yes: Yes = False,
    lake: StrPath | None = None,
    config: StrPath | None = None,
) -> Removal:
    """Deletes a source with its records, verdicts and sign-offs.

    Without `yes=True`, it only returns what would go.
    """
    from corehours.lake.sources import chosen_names
    from corehours.upkeep import sources

    call = Call(lake, config)
    chosen_names(call.lake, name)
    held = sources.holding(call.lake, name)
    row = held._asdict() | {"verdicts": len(call.lake.days("verdicts", name))}
    question = f"Delete all of {name}? `corehours source retire` would keep it."
    result = Removal(columns=list(row), rows=[row], question=question)
    if _is_confirmed(result, yes):
        sources.remove(call.settings, name)
        result.is_done = True
        result.notes.append(f"Removed {name}, with {count(held.records, 'record')}.")
        if name in call.settings.sources:
            result.warnings.append("Take it out of the config, or the next ingest reads it anew.")
    return result

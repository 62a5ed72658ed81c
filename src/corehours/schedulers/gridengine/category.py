"""A job's hard resource requests, from its `category` field."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.core.tables import Floats, first_known, floats
from corehours.schedulers.chunk import numbers

# Sites name the memory that they schedule on differently; a limit counts only if nothing else does.
_MEMORY_RESOURCES = ("mem_free|m_mem_free|virtual_free|mem_req|h_rss|h_data", "h_vmem|s_vmem")
_UNITS = ["", *"kmgt", *"KMGT"]
_BYTES = np.array([1, *(base**power for base in (1000, 1024) for power in (1, 2, 3, 4))], float)


class Requests(NamedTuple):
    """What each job asked for; NaN where it did not say."""

    seconds: Floats
    memory_mb_per_slot: Floats
    gpus: Floats


def requests(categories: pa.Array) -> Requests:
    """The run time, memory and GPUs that each category asks for. Soft requests are ignored."""
    categories = categories.dictionary_encode()  # Each distinct one is read once.
    hard = pc.replace_substring_regex(categories.dictionary, r"-soft .*?(-hard |$)", "")
    distinct = Requests(
        first_known(_seconds(hard, "h_rt"), _seconds(hard, "s_rt")),
        first_known(*(_megabytes(hard, names) for names in _MEMORY_RESOURCES)),
        numbers(_request(hard, "gpus?|ngpus", r"(?P<count>\d+)")[0]),
    )
    rows = categories.indices.fill_null(-1).to_numpy().astype(np.intp)
    return Requests(*(np.append(values, np.nan)[rows] for values in distinct))


def _request(categories: pa.Array, names: str, value: str) -> list[pa.Array]:
    found = pc.extract_regex(categories, rf"[ ,](?:{names})={value}(?:[ ,]|$)")
    parts: list[pa.Array] = found.flatten()
    return parts


def _seconds(categories: pa.Array, name: str) -> Floats:
    parts = _request(categories, name, r"(?:(?P<h>\d*):(?P<m>\d*):)?(?P<s>[\d.]*)")
    hours, minutes, seconds = (
        np.nan_to_num(numbers(pc.ascii_lpad(part, 1, "0"))) for part in parts
    )
    total = hours * 3600 + minutes * 60 + seconds
    return np.where(total > 0, total, np.nan)


def _megabytes(categories: pa.Array, names: str) -> Floats:
    amount, unit = _request(categories, names, r"(?P<n>\d+(?:[.,]\d+)?)(?P<unit>[kmgtKMGT]?)")
    scale: Floats = _BYTES[np.nan_to_num(floats(pc.index_in(unit, pa.array(_UNITS)))).astype(int)]
    return numbers(pc.replace_substring(amount, ",", ".")) * scale / 2**20

"""Replaces forgotten people's names and arguments in rows, whether those have landed or are about to."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.core.tables import Mask, mask
from corehours.lake.forgotten import WORD_BREAK, Forgotten, Person

GONE = "(forgotten)"
_PRIVATE_USE = 0xF0000
"""The first of Unicode's private characters, which no text has, and so serve as placeholders."""
# Not the VO, the host or the ids: verdicts rest on those.
_MAY_HOLD_A_NAME = ("owner_group", "project", "command", "arguments", "grid_job_id", "attributes")


def owners(forgotten: Forgotten, rows: pa.Table) -> pa.Table:
    """Replaces forgotten names in the `owner` column. Returns the same object if there are none."""
    if not forgotten.people:
        return rows
    column = rows["owner"].cast(pa.string())
    names = pc.unique(column).drop_null().to_pylist()
    for name in names:
        if stand_in := forgotten.stand_in(name):
            column = _where(pc.equal(column, name), stand_in, column)
            rows = _with(rows, "owner", column)
    return rows


def jobs(forgotten: Forgotten, rows: pa.Table) -> tuple[pa.Table, Mask]:
    """Takes forgotten people's names and arguments out of jobs. Returns the rows, and which changed."""
    changed = np.zeros(rows.num_rows, bool)
    if not (forgotten.people and rows.num_rows):
        return rows, changed
    if (renamed := owners(forgotten, rows)) is not rows:
        changed = mask(pc.not_equal(*(each["owner"].cast(pa.string()) for each in (rows, renamed))))
        has_any = changed & mask(rows["arguments"].is_valid())
        rows = _with(renamed, "arguments", _where(pa.array(has_any), GONE, rows["arguments"]))
    for name in _MAY_HOLD_A_NAME:
        column = rows[name].combine_chunks()
        texts = column.items if name == "attributes" else column.cast(pa.string())
        if (clean := _without_names(forgotten, texts)) is not texts:
            differs = mask(pc.not_equal(texts, clean))
            if name == "attributes":
                # A row has changed if the count of changed values rises between its offsets.
                so_far = np.append(0, np.cumsum(differs))
                changed |= np.diff(so_far[column.offsets.to_numpy()]) > 0
                clean = pa.MapArray.from_arrays(
                    column.offsets, column.keys, clean, mask=column.is_null()
                )
            else:
                changed |= differs
            rows = _with(rows, name, clean)
    return rows, changed


def rejects(forgotten: Forgotten, rows: pa.Table) -> pa.Table:
    """Replaces the whole text of each reject that names a forgotten person.

    Nobody can tell which part of an unreadable record is its arguments.
    """
    texts = rows["text"].combine_chunks()
    if (clean := _without_names(forgotten, texts)) is texts:
        return rows
    return _with(rows, "text", _where(pc.not_equal(texts, clean), GONE, texts))


def findings(forgotten: Forgotten, rows: pa.Table) -> pa.Table:
    """Replaces forgotten names in the findings' `owner` and `note`."""
    rows, notes = owners(forgotten, rows), rows["note"].combine_chunks()
    clean = _without_names(forgotten, notes)
    return rows if clean is notes else _with(rows, "note", clean)


def sentences(forgotten: Forgotten, texts: list[str]) -> list[str]:
    """Any texts, with stand-ins for the names."""
    return list(_without_names(forgotten, pa.array(texts, pa.string())).to_pylist())


def replaced(texts: pa.Array, name: str, person: Person) -> pa.Array:
    """Replaces a name by its stand-in, except inside a longer word or another owner's name."""
    kept = {chr(_PRIVATE_USE + n): other for n, other in enumerate(person.names_to_keep(name))}
    for mark, other in kept.items():
        texts = pc.replace_substring(texts, other, mark)
    whole = rf"(^|{WORD_BREAK}){re.escape(name)}($|{WORD_BREAK})"
    for _ in range(2):  # Two mentions can share the mark between them.
        texts = pc.replace_substring_regex(texts, whole, rf"\1{person.stand_in}\2")
    for mark, other in kept.items():
        texts = pc.replace_substring(texts, mark, other)
    return texts


def _without_names(forgotten: Forgotten, texts: pa.Array) -> pa.Array:
    """Replaces every forgotten name in some texts. Returns the same object if there is none."""
    if not forgotten.people or texts.null_count == len(texts):
        return texts
    distinct = pc.unique(texts).drop_null()
    words = pc.unique(pc.split_pattern_regex(distinct, f"{WORD_BREAK}+").flatten())
    for person in forgotten.people:
        alike = words.filter(pc.equal(pc.binary_length(words), person.word_length)).to_pylist()
        for word in filter(person.has_first_word, alike):
            mentions = distinct.filter(pc.match_substring(distinct, word)).to_pylist()
            if name := next(filter(None, (person.name_in(text, word) for text in mentions)), None):
                texts = replaced(texts, name, person)
    return texts


def _where(condition: pa.Array, text: str, otherwise: pa.Array) -> pa.Array:
    return pc.if_else(condition.fill_null(False), text, otherwise)


def _with(rows: pa.Table, name: str, values: pa.Array) -> pa.Table:
    field = rows.schema.field(name)
    return rows.set_column(rows.schema.get_field_index(name), field, values.cast(field.type))

"""The values of a chunk's ads, an attribute at a time, with expressions evaluated."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.core.tables import Floats, Mask, first_known, mask
from corehours.schedulers.chunk import NUMBER, numbers
from corehours.schedulers.htcondor.expressions import evaluate, references

_LITERAL = rf'^(?:{NUMBER}|"(?:[^"]|\\")*"|(?i:true|false))$'
_DEEPEST_REFERENCE = 12

# HTCondor's own defaults are in nearly every ad, so they are worked out for all ads at once.
_DEFAULT_MEMORY_USAGE = r"^\(* *\( *ResidentSetSize \+ 1023 *\) / 1024 *\)*$"
_DEFAULT_REQUEST_MEMORY = (
    r"^ifThenElse\(MemoryUsage (?:=!=|isnt) undefined, ?MemoryUsage,"
    r" ?\( *ImageSize \+ 1023 *\) / 1024\)$"
)


class Attributes:
    """Gives any attribute as a column with a row for each ad. The case of a name does not matter."""

    def __init__(self, written: Callable[[str], pa.Array], count: int) -> None:
        """`written` gives an attribute by its lower-case name, as history files write it."""
        self.count = count
        self._read = written
        self._written: dict[str, pa.Array] = {}
        self._values: dict[str, pa.Array] = {}

    def present(self, name: str) -> Mask:
        """Which ads have the attribute, even if it is undefined."""
        return mask(self.written(name).is_valid())

    def number(self, name: str) -> Floats:
        """The attribute as a number, also where that is in a string; NaN where it is none."""
        written = self.written(name)
        if written.null_count == self.count:
            return np.full(self.count, np.nan)
        direct = numbers(written)
        if np.isnan(direct).sum() == written.null_count:
            return direct
        return numbers(pc.ascii_trim(self._value(name), '" '))

    def integer(self, name: str) -> Floats:
        """The attribute as OSG's probe takes it: 2.7 is 2 and "16" is 16, but "32.0" is NaN."""
        values = np.trunc(self.number(name))
        # Plain numbers, the usual case, were read without working out any value.
        if (value := self._values.get(name.lower())) is not None and _count_of(value, '"'):
            is_whole = mask(pc.match_substring_regex(value, r'^" *[-+]?\d+ *"$'))
            values[mask(pc.starts_with(value, '"')) & ~is_whole] = np.nan
        return values

    def text(self, name: str) -> pa.Array:
        """The attribute as text; null where it is absent, undefined or an error."""
        values = self._value(name)
        if values.null_count == self.count:
            return values
        inner = pc.binary_slice(values.view(pa.binary()), 1, -1).view(pa.string())
        quoted = pc.starts_with(values, '"')
        if _count_of(inner, "\\"):
            inner = pc.replace_substring(inner, '\\"', '"')
        return inner if quoted.false_count == 0 else pc.if_else(quoted, inner, values)

    def first_number(self, name: str, *fallbacks: str) -> Floats:
        """For each ad, the first of these attributes that is a number."""
        values = self.number(name)
        if fallbacks and np.isnan(values).any():
            return first_known(values, self.first_number(*fallbacks))
        return values

    def first_text(self, name: str, *fallbacks: str) -> pa.Array:
        """For each ad, the text of the first of these attributes that has a value."""
        values = self.text(name)
        if fallbacks and values.null_count:
            return pc.coalesce(values, self.first_text(*fallbacks))
        return values

    def first_filled(self, *names: str) -> pa.Array:
        """Like `first_text`, but an empty string counts as no value."""
        texts = [self.text(name) for name in names]
        return pc.coalesce(*(pc.if_else(pc.equal(text, ""), None, text) for text in texts))

    def flag(self, name: str) -> Mask:
        """Which ads have the attribute with the value true."""
        return mask(pc.equal(pc.ascii_lower(self._value(name)), "true"))

    def as_given(self, name: str) -> pa.Array:
        """The attribute as text or, if it has no simple value (a list, say), its expression."""
        written = self.written(name)
        defined = pc.not_equal(pc.ascii_lower(written), "undefined")
        return pc.coalesce(self.text(name), pc.if_else(defined, written, None))

    def written(self, name: str) -> pa.Array:
        """The attribute as history files write it; null where it is absent.

        Only HTCondor's default expressions for memory are replaced by their values.
        """
        name = name.lower()
        if name not in self._written:
            self._written[name] = self._read(name)
            if name == "memoryusage":
                self._substitute(name, _DEFAULT_MEMORY_USAGE, self._default_memory_usage)
            elif name == "requestmemory":
                self._substitute(name, _DEFAULT_REQUEST_MEMORY, self._default_request_memory)
        return self._written[name]

    def _integer_literal(self, name: str) -> Floats:
        """The attribute where it is written as a whole number, for which `/` rounds down."""
        written = self.written(name)
        values = numbers(pc.if_else(pc.ascii_is_decimal(written), written, None))
        return np.where(values < 2**50, values, np.nan)

    def _default_memory_usage(self) -> Floats:
        return np.ceil(self._integer_literal("ResidentSetSize") / 1024)

    def _default_request_memory(self) -> Floats:
        image = np.where(self.present("MemoryUsage"), np.nan, self._integer_literal("ImageSize"))
        return first_known(self._integer_literal("MemoryUsage"), np.ceil(image / 1024))

    def _substitute(self, name: str, pattern: str, work_out: Callable[[], Floats]) -> None:
        """Replaces each expression that matches `pattern` with its value from `work_out`, if known."""
        written = self._written[name]
        distinct = pc.dictionary_encode(written)
        is_default = pc.match_substring_regex(distinct.dictionary, pattern, ignore_case=True)
        if is_default.true_count:
            values = work_out()
            known = mask(is_default.take(distinct.indices)) & ~np.isnan(values)
            text = pa.array(np.nan_to_num(values).astype(np.int64)).cast(pa.string())
            self._written[name] = pc.if_else(known, text, written)

    def _value(self, name: str) -> pa.Array:
        """The attribute as literals, with each expression evaluated."""
        name = name.lower()
        if name not in self._values:
            values = self.written(name)
            if (computed := _is_expression(values)).any():
                distinct = pc.dictionary_encode(self._small_ads(name, computed))
                results = [evaluate(name, ad) for ad in distinct.dictionary.to_pylist()]
                evaluated = pa.array(results, pa.string()).take(distinct.indices)
                values = pc.replace_with_mask(values, computed, evaluated)
            self._values[name] = values
        return self._values[name]

    def _small_ads(self, name: str, rows: Mask) -> pa.Array:
        """For each of `rows`, an ad of just what the attribute depends on. Few of them differ."""
        needed = {name: rows}
        fresh = dict(needed)
        for _ in range(_DEEPEST_REFERENCE):
            reached: dict[str, Mask] = {}
            for reader, where in fresh.items():
                for other, also in self._references(reader, where).items():
                    if (new := also & ~needed.get(other, np.False_)).any():
                        needed[other] = needed.get(other, np.False_) | new
                        reached[other] = reached.get(other, np.False_) | new
            fresh = reached
        lines = [
            pc.binary_join_element_wise(
                f"{other} = ", pc.if_else(where, self.written(other), None).filter(rows), "\n", ""
            ).fill_null("")
            for other, where in sorted(needed.items())
        ]
        too_deep = np.logical_or.reduce([np.zeros_like(rows), *fresh.values()])[rows]
        return pc.if_else(too_deep, "", pc.binary_join_element_wise(*lines, ""))

    def _references(self, name: str, rows: Mask) -> dict[str, Mask]:
        """The attributes that `name` reads, each with the rows in which it does."""
        written = self.written(name)
        distinct = pc.dictionary_encode(pc.if_else(rows & _is_expression(written), written, None))
        users: dict[str, list[int]] = {}
        for code, expression in enumerate(distinct.dictionary.to_pylist()):
            for other in references(expression):
                users.setdefault(other, []).append(code)
        codes = distinct.indices.fill_null(-1).to_numpy()
        return {other: np.isin(codes, using) for other, using in users.items()}


def _count_of(values: pa.Array, character: str) -> int:
    """How often a byte occurs in a freshly built column; far quicker than asking value by value."""
    data = values.buffers()[2]
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(character))) if data else 0


def _is_expression(values: pa.Array) -> Mask:
    given = len(values) - values.null_count
    if not given or (
        _count_of(values, '"') == 2 * given
        and pc.starts_with(values, '"').true_count == given
        and pc.ends_with(values, '"').true_count == given
        and pc.min(pc.binary_length(values)).as_py() > 1
    ):
        return np.zeros(len(values), bool)
    return mask(pc.invert(pc.match_substring_regex(values, _LITERAL)))

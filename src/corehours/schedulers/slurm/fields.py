"""Some of a dump's rows, column by column, whatever form the dump has."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.core.tables import Floats, Ints, mask
from corehours.schedulers.chunk import decode
from corehours.schedulers.slurm import values


@dataclass(frozen=True)
class Fields:
    """The cells of some rows, by sacct's names for the columns in lower case."""

    names: Collection[str]
    cut: Callable[[str, Ints], pa.Array]
    """Gives one column's cells in these rows of the dump, as bytes."""
    numbers: Ints
    """Which rows of the dump these are."""

    @property
    def rows(self) -> int:
        """How many rows there are."""
        return len(self.numbers)

    def of_rows(self, rows: Ints) -> Fields:
        """Only these of the rows, which must be in order."""
        return Fields(self.names, self.cut, self.numbers[rows])

    def has(self, name: str) -> bool:
        """Whether the dump has that column."""
        return name in self.names

    def cells(self, name: str) -> pa.Array:
        """A column as bytes. The dump must have it."""
        return self.cut(name, self.numbers)

    def read(
        self, name: str, read: Callable[[pa.Array], Floats], *, repeats: bool = False
    ) -> Floats:
        """A column as numbers; NaN if the dump lacks it. `repeats` says that it has few values."""
        if not (self.has(name) and self.rows):
            return np.full(self.rows, np.nan)
        return values.each_distinct(self.cells(name), read) if repeats else read(self.cells(name))

    def text(self, name: str) -> pa.Array:
        """A column as text, with null for an empty cell."""
        if not self.has(name):
            return pa.nulls(self.rows, pa.string())
        cells = self.cells(name)
        is_given = values.lengths(cells) > 0
        return decode(cells) if is_given.all() else pc.if_else(is_given, decode(cells), None)

    def label(self, name: str) -> pa.Array:
        """The same, dictionary-encoded."""
        if not self.has(name):
            return pa.nulls(self.rows, pa.string()).dictionary_encode()
        encoded = self.cells(name).dictionary_encode()
        names, codes = decode(encoded.dictionary), encoded.indices.to_numpy()
        is_empty = mask(pc.equal(names, ""))[codes]
        return pa.DictionaryArray.from_arrays(codes, names, is_empty, safe=False)

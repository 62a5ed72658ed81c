"""Rows set aside on disk, outside the lake's tables, to be fetched again by group."""

import io
import itertools
import tempfile
import threading
import weakref
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

import pyarrow as pa


class Spill:
    """A temporary file of rows in numbered groups, for more rows than fit in memory."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._batches: dict[int, list[tuple[pa.RecordBatchFileReader, int]]] = {}
        self._lock = threading.Lock()
        self.rows: dict[int, int] = {}
        """How many rows each group has waiting."""

    @cached_property
    def _ends(self) -> tuple[pa.NativeFile, io.FileIO]:
        """The writing and the reading end of a file without a name, so even kill -9 leaves nothing."""
        self._folder.mkdir(exist_ok=True)
        with tempfile.TemporaryFile(dir=self._folder) as file:
            path = f"/proc/self/fd/{file.fileno()}"
            sink, source = pa.output_stream(path, buffer_size=1 << 20), io.FileIO(path)
        weakref.finalize(self, source.close)
        return sink, source

    def add(self, groups: Mapping[int, pa.Table]) -> None:
        """Writes each group's rows to disk, after any that the group has already."""
        if not groups:
            return
        sink, source = self._ends
        rows = pa.concat_tables(groups.values()).combine_chunks()
        owners, start = [], 0
        with pa.ipc.new_file(sink, rows.schema) as writer:
            for group, part in groups.items():
                for batch in rows.slice(start, part.num_rows).to_batches():
                    writer.write_batch(batch)
                    owners.append(group)
                start += part.num_rows
                self.rows[group] = self.rows.get(group, 0) + part.num_rows
        sink.flush()
        with self._lock:
            options = pa.ipc.IpcReadOptions(use_threads=False)
            reader = pa.ipc.open_file(source, footer_offset=sink.tell(), options=options)
        for number, group in enumerate(owners):
            self._batches.setdefault(group, []).append((reader, number))

    def take(self, group: int) -> Iterator[pa.Table]:
        """Takes a group out at once, and returns its rows, which are read as they are iterated over."""
        self.rows.pop(group, None)
        return itertools.starmap(self._read, self._batches.pop(group, ()))

    def _read(self, reader: pa.RecordBatchFileReader, number: int) -> pa.Table:
        with self._lock:
            return pa.Table.from_batches([reader.get_batch(number)])

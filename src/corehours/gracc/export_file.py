"""The documents in an export file. A file that is less than its search's answer is an error."""

import io
import os
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import orjson
import pyarrow as pa

from corehours.core.errors import CorehoursError
from corehours.gracc.documents import Hit
from corehours.gracc.replies import MalformedReplyError, read_reply, reason

_LARGEST_SINGLE_VALUE = 512 * 2**20
_LONG_LINE = 2**22


class ExportFile:
    """Reads a file of GRACC's documents, search hits or whole replies, in JSON or JSON lines."""

    def __init__(self, path: str) -> None:
        self._path, self._count = path, 0
        self.has_summary = self._has_raw = False
        self._by_total: defaultdict[int, set[int]] = defaultdict(set)
        """The distinct documents of the replies that give each total."""
        self._in_scroll = False

    def hits(self) -> Iterator[Hit]:
        """Yields each document as a search hit. At the end, raises an error if any are missing."""
        for line, value in self._values():
            for item in value if isinstance(value, list) else [value]:
                if isinstance(item, dict) and ("hits" in item or "error" in item):
                    yield from self._hits_of_reply(item, line)
                else:
                    yield self._hit(item, line)
        for total, documents in self._by_total.items():
            # Pages are known by their total alone, and two searches can have the same.
            if total and (not documents or len(documents) % total):
                raise CorehoursError(
                    f"{self._path} holds {len(documents) % total:,} of the {total:,} documents "
                    "that its search found. Export them all, with a scroll."
                )
        if not self._has_raw and 0 not in self._by_total:
            raise CorehoursError(
                f"{self._path} holds none of GRACC's raw documents, so its export may have failed. "
                "Export it again. If the search found nothing, keep its whole reply, which says so."
            )

    def _hits_of_reply(self, sent: dict[str, Any], line: int) -> Iterator[Hit]:
        where = f"{self._path}, line {line}"
        if "error" in sent:
            raise CorehoursError(
                f"{where}: the server's error, in place of documents: "
                f"{reason(sent['error']) or 'no reason given'}. Mend that, and export it again."
            )
        is_scroll = "_scroll_id" in sent
        try:
            reply = read_reply(sent, continues_scroll=is_scroll and self._in_scroll)
        except MalformedReplyError as error:
            raise CorehoursError(
                f"{where}: not a search's whole reply, as {error}. Export it again, with a scroll, "
                "and keep each reply as it comes."
            ) from None
        shortfall = "matched no index" if reply.shards == 0 else reply.shortfall
        if shortfall:
            raise CorehoursError(
                f"{where}: the search {shortfall}, so documents may be missing. Export it again, "
                "with a scroll over gracc.osg.raw3-2*."
            )
        self._in_scroll, documents = is_scroll, self._by_total[reply.total]
        for item in reply.hits:
            hit = self._hit(item, line)
            documents.add(hash((hit["_index"], hit["_id"])))
            yield hit

    def _hit(self, item: Any, line: int) -> Hit:
        document = item.get("_source", item) if isinstance(item, dict) else None
        if not isinstance(document, dict) or not (
            "ProbeName" in document
            and (document.keys() & {"WallDuration", "GlobalJobId", "CoreHours"})
        ):
            raise CorehoursError(
                f"{self._path}, line {line}: not one of GRACC's raw documents, which have "
                "ProbeName, GlobalJobId, EndTime and WallDuration. Export from gracc.osg.raw3-2*."
            )
        looks_summed = "Count" in document and "GlobalJobId" not in document
        index = item.get("_index") or ("summary" if looks_summed else None)
        is_summary = "summary" in str(index)
        self.has_summary |= is_summary
        self._has_raw |= not is_summary
        self._count += 1
        return {
            "_index": index and str(index),
            "_id": str(item.get("_id") or f"#{self._count}"),
            "_source": document,
        }

    def _rest(self, text: io.TextIOWrapper, start: str, *, of_line: bool) -> str:
        """Reads the rest of a line or of the file. Past the size limit it is refused before parsing."""
        parts, size = [start], len(start)
        if not of_line and os.path.isfile(self._path):
            self._refuse_past_limit(os.path.getsize(self._path))
        read = text.readline if of_line else text.read
        while more := read(_LONG_LINE):
            parts.append(more)
            size += len(more)
            self._refuse_past_limit(size)
            if of_line and more.endswith("\n"):
                break
        return "".join(parts)

    def _refuse_past_limit(self, size: int) -> None:
        if size > _LARGEST_SINGLE_VALUE:
            raise CorehoursError(
                f"{self._path} is one JSON value of over {_LARGEST_SINGLE_VALUE >> 20} MiB. Export it "
                "again, one document a line, which has no limit."
            )

    def _values(self) -> Iterator[tuple[int, Any]]:
        """Yields each JSON value in the file, with the number of its first line."""
        # Arrow decompresses by the file's ending, but cannot read a pipe.
        raw = pa.input_stream(self._path) if os.path.isfile(self._path) else io.FileIO(self._path)
        with io.TextIOWrapper(io.BufferedReader(raw, 1 << 20), "utf-8-sig", "replace") as text:
            for number, line in enumerate(iter(lambda: text.readline(_LONG_LINE), ""), 1):
                is_cut = len(line) == _LONG_LINE and not line.endswith("\n")
                bare = line.strip()
                is_open_list = bare.startswith("[{") and not bare.endswith("]") and not is_cut
                if bare in ("[", "{") or is_open_list:
                    line = self._rest(text, line, of_line=False)  # One value, over many lines.
                elif is_cut:
                    line = self._rest(text, line, of_line=True)
                try:
                    if not line.isspace():
                        yield number, orjson.loads(line)
                except orjson.JSONDecodeError as error:
                    raise CorehoursError(
                        f"{self._path}, line {number + error.lineno - 1}: not JSON in UTF-8 "
                        f"({error.msg}). Export it again, one document a line."
                    ) from None

"""The fast way to feed a table."""

import ctypes as c
from collections.abc import Sequence
from typing import NamedTuple, Self

from querndb import _library
from querndb._arrow import ArrowData, stream_of
from querndb._errors import InterfaceError
from querndb._library import Handle, encode, library
from querndb._values import to_values


class SourcePosition(NamedTuple):
    """How far a commit has read in a source. By default `after` is `position - 1`."""

    source: str
    position: int
    after: int | None = None


class CommitReport(NamedTuple):
    applied: bool  # False for a repeat, which changed nothing.
    rows: int
    expired: int


def _to_position(given: SourcePosition) -> _library.SourcePosition:
    after = given.position - 1 if given.after is None else given.after
    held = _library.SourcePosition(encode(given.source), after, given.position)
    if (held.after, held.position) != (after, given.position):
        raise InterfaceError(f"{given} does not fit 64 bits")
    return held


class Appender:
    """Gathers rows in a transaction of its own. Leaving `with` commits, unless by an exception."""

    def __init__(self, handle: Handle) -> None:
        self._handle = handle

    def append_row(self, values: Sequence[object]) -> None:
        library.quern_appender_row(self._handle.pointer, to_values(values), len(values))

    def append(self, data: ArrowData) -> None:
        """Columns are matched by name."""
        library.quern_appender_arrow(self._handle.pointer, stream_of(data))

    def append_json(self, events: str | bytes) -> None:
        """JSON objects, one a line or in one array. Keys are matched to columns by name."""
        text = events.encode() if isinstance(events, str) else events
        library.quern_appender_json(self._handle.pointer, text, len(text))

    def commit(self, *positions: SourcePosition) -> CommitReport:
        held = (_library.SourcePosition * len(positions))(*map(_to_position, positions))
        report = _library.CommitReport()
        library.quern_appender_commit(self._handle.pointer, held, len(held), c.byref(report))
        return CommitReport(report.applied, report.rows, report.expired)

    def rollback(self) -> None:
        library.quern_appender_rollback(self._handle.pointer)

    def close(self) -> None:
        """Drops what was not committed."""
        self._handle.free()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            if failure is None:
                self.commit()
        finally:
            self.close()

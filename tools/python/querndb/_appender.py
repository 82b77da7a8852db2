"""The fast way to feed a table."""

import contextlib
import ctypes as c
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from querndb import _library
from querndb._arrow import ArrowData, stream_of
from querndb._errors import DatabaseError, InterfaceError, warn_if_expired
from querndb._library import Handle, encode, library
from querndb._result import Result
from querndb._values import result_handle, to_typed_values

if TYPE_CHECKING:
    from typing_extensions import Self

_COUNTS = "rows", "expired", "duplicates", "replaced"


class SourcePosition(NamedTuple):
    """How far a commit has read in a source. By default `after` is `position - 1`."""

    source: str
    position: int
    after: int | None = None


class _Counts(NamedTuple):
    applied: bool  # False for a repeat, which changed nothing.
    rows: int
    expired: int


class CommitReport(_Counts):
    """A tuple of `applied`, `rows` and `expired`. The counts for a primary key go only by name."""

    duplicates: int = 0  # Rows that were left out, because their key was there.
    replaced: int = 0

    def __new__(
        cls, applied: bool, rows: int, expired: int, duplicates: int = 0, replaced: int = 0
    ) -> "Self":
        report = super().__new__(cls, applied, rows, expired)
        report.duplicates, report.replaced = duplicates, replaced
        return report

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, duplicates={self.duplicates}, replaced={self.replaced})"


def report_of(write: Result) -> CommitReport:
    """Of the one row that INSERT, COPY and other writes give."""
    counts = dict(zip(write.names, next(iter(write)), strict=True))
    return CommitReport(True, **{name: counts.get(name, 0) for name in _COUNTS})


def _to_position(given: SourcePosition) -> _library.SourcePosition:
    after = given.position - 1 if given.after is None else given.after
    held = _library.SourcePosition(encode(given.source), after, given.position)
    if (held.after, held.position) != (after, given.position):
        raise InterfaceError(f"{given} does not fit 64 bits")
    return held


class Appender:
    """Gathers rows in a transaction of its own. Leaving `with` commits, unless by an exception.

    `report` adds up all its commits, with `applied` as in the last. The commit of `with` returns
    nothing, so it gives an ExpiredRowsWarning if rows expired.
    """

    def __init__(self, handle: Handle, database: object) -> None:
        self._handle = handle
        self._database = database  # It would be closed if nothing held it.
        header = result_handle(library.quern_appender_header, handle.pointer)
        self._names = Result(header).names
        columns = range(len(self._names))
        self._types = [library.quern_result_column_type(header.pointer, i) for i in columns]
        self._row_calls = 0  # Since the last commit, as the library numbers the rows it refuses.
        self.report = CommitReport(True, 0, 0)

    def append_row(self, values: Sequence[object]) -> None:
        self._row_calls += 1
        try:
            held, _ = to_typed_values(values, self._place_of, self._types)
        except InterfaceError:
            with contextlib.suppress(DatabaseError):  # The library must count this row too.
                library.quern_appender_row(self._handle.pointer, None, 0)
            raise
        library.quern_appender_row(self._handle.pointer, held, len(held))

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
        self._row_calls = 0
        library.quern_appender_commit_sized(
            self._handle.pointer, held, len(held), c.byref(report), c.sizeof(report)
        )
        counts = {name: getattr(report, name) for name in _COUNTS}
        totals = {name: getattr(self.report, name) + counts[name] for name in _COUNTS}
        self.report = CommitReport(report.applied, **totals)
        return CommitReport(report.applied, **counts)

    def rollback(self) -> None:
        self._row_calls = 0
        library.quern_appender_rollback(self._handle.pointer)

    def close(self) -> None:
        """Drops what was not committed."""
        self._handle.free()

    def __enter__(self) -> "Self":
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            if failure is None:
                report = self.commit()
                warn_if_expired(report.expired, report.rows)
        finally:
            self.close()

    def _place_of(self, column: int) -> str:
        name = f'"{self._names[column]}"' if column < len(self._names) else column + 1
        return f"row {self._row_calls}, column {name}"

"""DB-API 2.0's cursors."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

from querndb._appender import report_of
from querndb._errors import InterfaceError, warn_if_expired
from querndb._result import Result
from querndb._values import Parameters

if TYPE_CHECKING:
    from typing_extensions import Self

Row = tuple[Any, ...]


class _TypeGroup:
    """Equals the type codes, in Cursor.description, of its types."""

    def __init__(self, names: str) -> None:
        self._names = names.split()

    def __eq__(self, code: object) -> bool:
        return isinstance(code, str) and code[-1:] != "]" and code.split("(")[0] in self._names


BINARY = _TypeGroup("BLOB")
DATETIME = _TypeGroup("DATE TIME TIMESTAMP")
NUMBER = _TypeGroup("TINYINT SMALLINT INTEGER BIGINT UBIGINT REAL DOUBLE DECIMAL")
ROWID = _TypeGroup("")
STRING = _TypeGroup("VARCHAR JSON")


class Cursor:
    def __init__(
        self,
        query: Callable[[str, Parameters], Result],
        as_one_step: Callable[[], AbstractContextManager[object]],
    ) -> None:
        self._query = query
        self._as_one_step = as_one_step
        self._rows: Iterator[Row] | None = None
        self._is_closed = False
        self.arraysize = 1
        self.rowcount = -1
        self.expired = 0  # How many of `rowcount` were past every retention, and not stored.
        self.duplicates = 0  # How many were left out, because their primary key was there.
        self.replaced = 0  # How many replaced another row.
        self.description: list[tuple[str, str, None, None, None, None, None]] | None = None

    def execute(self, sql: str, parameters: Parameters = ()) -> "Self":
        self._run(sql, parameters)
        warn_if_expired(self.expired, self.rowcount)
        return self

    def executemany(self, sql: str, rows: Iterable[Parameters]) -> "Self":
        """In one transaction."""
        written = expired = duplicates = replaced = 0
        with self._as_one_step():
            for row in rows:
                self._run(sql, row)
                written += max(self.rowcount, 0)
                expired += self.expired
                duplicates += self.duplicates
                replaced += self.replaced
        self.rowcount, self.expired = written, expired
        self.duplicates, self.replaced = duplicates, replaced
        warn_if_expired(expired, written)
        return self

    def _run(self, sql: str, parameters: Parameters) -> None:
        if self._is_closed:
            raise InterfaceError("the cursor is closed")
        self._rows, self.description, self.rowcount, self.expired = None, None, -1, 0
        self.duplicates = self.replaced = 0
        result = self._query(sql, parameters)
        if result.is_write_report:
            report = report_of(result)
            _, self.rowcount, self.expired = report
            self.duplicates, self.replaced = report.duplicates, report.replaced
        elif result.names:
            columns = zip(result.names, result.types, strict=True)
            self.description = [
                (name, code, None, None, None, None, None) for name, code in columns
            ]
            self._rows, self.rowcount = iter(result), len(result)

    def fetchone(self) -> Row | None:
        return next(iter(self), None)

    def fetchmany(self, size: int | None = None) -> list[Row]:
        return list(itertools.islice(self, self.arraysize if size is None else size))

    def fetchall(self) -> list[Row]:
        return list(self)

    def setinputsizes(self, sizes: object) -> None:
        """Quern needs no such hint."""

    def setoutputsize(self, size: int, column: int | None = None) -> None:
        """Quern needs no such hint."""

    def close(self) -> None:
        self._rows, self._is_closed = None, True

    def __iter__(self) -> Iterator[Row]:
        if self._rows is None:
            raise InterfaceError("there are no rows to fetch; execute a query first")
        return self._rows

    def __enter__(self) -> "Self":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

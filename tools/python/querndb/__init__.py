"""Quern from Python, with DB-API 2.0 and Arrow.

with querndb.connect("metrics") as connection:
    connection.append("hits", frame)
    connection.query("SELECT site, count(*) FROM hits GROUP BY ALL").to_pandas()
"""

import datetime

from querndb._appender import Appender, CommitReport, SourcePosition
from querndb._connection import Connection, Database, connect
from querndb._cursor import BINARY, DATETIME, NUMBER, ROWID, STRING, Cursor
from querndb._errors import (
    Code,
    DatabaseError,
    DataError,
    Error,
    ExpiredRowsWarning,
    IntegrityError,
    InterfaceError,
    InternalError,
    NotSupportedError,
    OperationalError,
    ProgrammingError,
    Warning,
)
from querndb._library import LIBRARY_PATH
from querndb._maintenance import MaintenanceFailure
from querndb._result import Result
from querndb._types import Interval

apilevel = "2.0"
threadsafety = 1
paramstyle = "qmark"

Binary = bytes
Date = datetime.date
Time = datetime.time
Timestamp = datetime.datetime


def TimestampFromTicks(ticks: float) -> datetime.datetime:
    return datetime.datetime.fromtimestamp(ticks, datetime.timezone.utc)


def DateFromTicks(ticks: float) -> datetime.date:
    return TimestampFromTicks(ticks).date()


def TimeFromTicks(ticks: float) -> datetime.time:
    return TimestampFromTicks(ticks).time()


__all__ = [
    "BINARY",
    "DATETIME",
    "LIBRARY_PATH",
    "NUMBER",
    "ROWID",
    "STRING",
    "Appender",
    "Binary",
    "Code",
    "CommitReport",
    "Connection",
    "Cursor",
    "DataError",
    "Database",
    "DatabaseError",
    "Date",
    "DateFromTicks",
    "Error",
    "ExpiredRowsWarning",
    "IntegrityError",
    "InterfaceError",
    "InternalError",
    "Interval",
    "MaintenanceFailure",
    "NotSupportedError",
    "OperationalError",
    "ProgrammingError",
    "Result",
    "SourcePosition",
    "Time",
    "TimeFromTicks",
    "Timestamp",
    "TimestampFromTicks",
    "Warning",
    "apilevel",
    "connect",
    "paramstyle",
    "threadsafety",
]

"""The exceptions of DB-API 2.0."""

import enum
import warnings


class Code(enum.IntEnum):
    SYNTAX = 1
    INVALID = enum.auto()
    DATA = enum.auto()
    NOT_ANSWERABLE = enum.auto()
    CONFLICT = enum.auto()
    LIMIT = enum.auto()
    CANCELLED = enum.auto()
    IO = enum.auto()
    CORRUPT = enum.auto()
    UNSUPPORTED = enum.auto()
    INTERNAL = enum.auto()


class Warning(Exception):
    """Never raised."""


class ExpiredRowsWarning(UserWarning):
    """Rows were past every retention and so not stored, in a call that returns no report."""


def warn_if_expired(expired: int, rows: int) -> None:
    """The warning points at the caller of the function that calls this one."""
    if expired > 0:
        message = f"{expired} of {rows} rows were past every retention, and were not stored"
        warnings.warn(message, ExpiredRowsWarning, stacklevel=3)


class Error(Exception):
    code = Code.INVALID
    sqlstate: str | None = None  # Such as "42P01", for a table that does not exist.
    offset: int | None = None  # The index in the SQL text of what the error is about.


class InterfaceError(Error):
    """A wrong use of this package, such as of a connection that is closed."""


class DatabaseError(Error):
    """What Quern refused. `code` says why."""


class DataError(DatabaseError):
    pass


class IntegrityError(DataError):
    """A duplicate key, or a NULL that is not allowed."""


class InternalError(DatabaseError):
    pass


class NotSupportedError(DatabaseError):
    pass


class OperationalError(DatabaseError):
    pass


class ProgrammingError(DatabaseError):
    pass


def error_for(code: Code, message: str, sqlstate: str | None = None) -> DatabaseError:
    kinds: dict[Code, type[DatabaseError]] = {
        Code.SYNTAX: ProgrammingError,
        Code.INVALID: ProgrammingError,
        Code.DATA: DataError,
        Code.UNSUPPORTED: NotSupportedError,
        Code.INTERNAL: InternalError,
    }
    breaks_constraint = sqlstate is not None and sqlstate.startswith("23")
    error = (IntegrityError if breaks_constraint else kinds.get(code, OperationalError))(message)
    error.code, error.sqlstate = code, sqlstate
    return error

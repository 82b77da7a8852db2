"""The options of a read or a write, which Spark gives as text with lowercase keys."""

from collections.abc import Mapping

from querndb._appender import SourcePosition
from querndb._errors import InterfaceError
from querndb._tasks import Target, check_loadable
from querndb.spark._sql import quoted

_DEFAULT_PARTITIONS = 16
_MAX_PARTITIONS = 10_000

_CONNECTION_OPTIONS = "snapshot", "tenant", "timeout", "rollups_only", "integer_division"
_SPARKS_OWN_OPTIONS = "checkpointlocation", "queryname"


class ReadOptions:
    def __init__(self, options: Mapping[str, str]) -> None:
        rest = dict(options)
        path = _take_path(rest)
        self.table = rest.pop("table", None)
        query = rest.pop("query", None)
        if self.table is not None and query is None:
            self.relation = quoted(self.table)
        elif self.table is None and query is not None:
            # The line break ends a comment at the end of the query.
            self.relation = "(" + query.rstrip("; \t\r\n") + "\n)"
        else:
            raise InterfaceError('a read needs either the option "table" or the option "query"')
        self.push_filters = _take_boolean(rest, "push_filters")
        self.partition_column = rest.pop("partition_column", None)
        self.connection = {key: rest.pop(key) for key in _CONNECTION_OPTIONS if key in rest}

        has_snapshot = "snapshot" in self.connection
        partitions = _take_integer(rest, "partitions")
        if partitions is not None and not 1 <= partitions <= _MAX_PARTITIONS:
            raise InterfaceError(f'"partitions" is from 1 to {_MAX_PARTITIONS}, not {partitions}')
        self.must_split = self.partition_column is not None if not partitions else partitions > 1
        if self.must_split and not has_snapshot:
            raise InterfaceError(
                'a read in several partitions needs the option "snapshot", so that they all see '
                "the same rows; querndb.spark.temporary_snapshot makes one"
            )
        self.partitions = partitions or (_DEFAULT_PARTITIONS if has_snapshot else 1)
        self.target = Target.of(path, rest)


class WriteOptions:
    def __init__(self, options: Mapping[str, str]) -> None:
        rest = {key: value for key, value in options.items() if key not in _SPARKS_OWN_OPTIONS}
        path = _take_path(rest)
        check_loadable(path)
        if "table" not in rest:
            raise InterfaceError('a write needs the option "table"')
        self.table = rest.pop("table")

        source = rest.pop("source", None)
        position, after = _take_integer(rest, "position"), _take_integer(rest, "after")
        self.position: SourcePosition | None = None
        if source is not None and position is not None:
            self.position = SourcePosition(source, position, after)
        elif (source, position, after) != (None, None, None):
            raise InterfaceError('a source position needs both the options "source" and "position"')
        self.target = Target.of(path, rest)


def _take_path(options: dict[str, str]) -> str:
    if "path" not in options:
        raise InterfaceError('name one database, in load(), save(), start() or the option "path"')
    return options.pop("path")


def _take_boolean(options: dict[str, str], key: str) -> bool:
    text = options.pop(key, "false")
    if text.lower() not in ("true", "false"):
        raise InterfaceError(f'"{key}" is true or false, not {text!r}')
    return text.lower() == "true"


def _take_integer(options: dict[str, str], key: str) -> int | None:
    text = options.pop(key, None)
    try:
        return None if text is None else int(text)
    except ValueError:
        raise InterfaceError(f'"{key}" is an integer, not {text!r}') from None

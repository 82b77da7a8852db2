"""What a statement returns."""

import html
import importlib
from collections.abc import Iterator
from typing import Any

from querndb._arrow import IntervalsAsBytes, export_stream
from querndb._frames import to_polars
from querndb._library import Handle, library
from querndb._types import type_name
from querndb._values import read_column

_ROWS_SHOWN = 20


class Result:
    """All the rows of a statement. Iterating gives them as tuples."""

    def __init__(self, handle: Handle) -> None:
        self._handle = handle
        result = handle.pointer
        columns = range(library.quern_result_column_count(result))
        self.names = [str(library.quern_result_column_name(result, i), "utf-8") for i in columns]
        self.types = [type_name(library.quern_result_column_type(result, i)) for i in columns]
        self.is_write_report = bool(library.quern_result_is_write_report(result))

    def __len__(self) -> int:
        return int(library.quern_result_row_count(self._handle.pointer))

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        return zip(*(read_column(self._handle, i) for i in range(len(self.names))), strict=True)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return export_stream(self._fill_stream)

    def to_arrow(self) -> Any:
        """As a pyarrow.Table."""
        # pyarrow.table(self) frees the capsule while an error is being raised, and the capsule's
        # destructor, which is Python code, then loses that error.
        return importlib.import_module("pyarrow").RecordBatchReader.from_stream(self).read_all()

    def to_pandas(self) -> Any:
        return self.to_arrow().to_pandas()

    def to_polars(self) -> Any:
        """An INTERVAL becomes a Duration, or a struct if any in its column has months."""
        stream = IntervalsAsBytes(self._fill_stream)
        return to_polars(stream, self.types, lambda column: read_column(self._handle, column))

    def _fill_stream(self, address: int) -> None:
        library.quern_result_to_arrow(self._handle.pointer, address)

    def __repr__(self) -> str:
        lines = [
            [cell if cell.isprintable() else repr(cell) for cell in line] for line in self._shown()
        ]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        table = ("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
        return "\n".join([*table, self._caption()])

    def _repr_html_(self) -> str:
        def line(tag: str, cells: list[str]) -> str:
            return (
                "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"
            )

        names, *rows = self._shown()
        body = "".join(line("td", row) for row in rows)
        return f"<table><thead>{line('th', names)}</thead>{body}</table>{self._caption()}"

    def _shown(self) -> list[list[str]]:
        def cell(row: int, column: int) -> str:
            text = library.quern_result_text(self._handle.pointer, row, column)
            return "NULL" if text is None else str(text, "utf-8")

        columns, rows = range(len(self.names)), range(min(len(self), _ROWS_SHOWN))
        return [self.names, *([cell(row, column) for column in columns] for row in rows)]

    def _caption(self) -> str:
        shown = f"first {_ROWS_SHOWN} of " if len(self) > _ROWS_SHOWN else ""
        return f"({shown}{len(self)} {'row' if len(self) == 1 else 'rows'})"

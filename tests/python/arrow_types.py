"""Arrow's types with awkward values, for the tests of Arrow and of Parquet."""

import datetime as dt
import uuid
from decimal import Decimal
from typing import Any

import pyarrow as pa

# Types that come back as they went in.
KEPT: list[tuple[pa.DataType, list[Any]]] = [
    (pa.null(), [None]),
    (pa.bool_(), [True, False]),
    (pa.int8(), [-128, 127]),
    (pa.int16(), [-(2**15), 2**15 - 1]),
    (pa.int32(), [-(2**31), 2**31 - 1]),
    (pa.int64(), [-(2**63), 2**63 - 1]),
    (pa.uint64(), [0, 2**64 - 1]),
    (pa.float32(), [0.1, float("inf")]),
    (pa.float64(), [5e-324, -1.5]),
    (pa.decimal128(9, 2), [Decimal("-9999999.99"), Decimal("0.01")]),
    (pa.decimal128(38, 0), [10**38 - 1, -1]),
    (pa.string(), ["", "é\0 and more than twelve bytes"]),
    (pa.binary(), [b"", b"\xff\0"]),
    (pa.date32(), [dt.date(1, 1, 1), dt.date(2026, 1, 31)]),
    (pa.timestamp("us", "UTC"), [-1, 1769846400250000]),
    (pa.month_day_nano_interval(), [(1, -2, 3000)]),
    (pa.uuid(), [uuid.UUID(int=1).bytes, uuid.UUID(int=2**127 + 258).bytes]),
    (pa.json_(), ['{"a": [1]}']),
    (pa.list_(pa.string()), [[], ["a", None, "\0"]]),
    (pa.list_(pa.list_(pa.float64())), [[[1.5], [], None]]),
]

# Types that have another's place in SQL: the type, its values, and what comes back.
MOMENT = dt.datetime(1969, 12, 31, 23, 59, 58, tzinfo=dt.UTC)
LONG = "more than twelve bytes"
CONVERTED: list[tuple[pa.DataType, list[Any], list[Any]]] = [
    (pa.uint8(), [255], [255]),
    (pa.uint16(), [2**16 - 1], [2**16 - 1]),
    (pa.uint32(), [2**32 - 1], [2**32 - 1]),
    (pa.float16(), [-1.5, 2**-24, 65504.0], [-1.5, 2**-24, 65504.0]),
    (pa.decimal32(5, 1), [Decimal("-1.5")], [Decimal("-1.5")]),
    (pa.decimal64(18, 1), [Decimal("-1.5")], [Decimal("-1.5")]),
    (pa.decimal256(30, 1), [Decimal("-1.5")], [Decimal("-1.5")]),
    (pa.large_string(), ["a", LONG], ["a", LONG]),
    (pa.string_view(), ["", "twelve bytes", LONG], ["", "twelve bytes", LONG]),
    (pa.binary(2), [b"ab", b"cd"], [b"ab", b"cd"]),
    (pa.date64(), [dt.date(1960, 2, 29)], [dt.date(1960, 2, 29)]),
    (pa.timestamp("s"), [-2], [MOMENT]),
    (pa.timestamp("ms", "Asia/Kolkata"), [-2000], [MOMENT]),
    (pa.timestamp("ns"), [-2 * 10**9 + 999], [MOMENT]),
    (pa.duration("ms"), [-5], [(0, 0, -5 * 10**6)]),
    (pa.time32("s"), [3600], [dt.time(1)]),
    (pa.large_list(pa.int8()), [[1], [2, 3]], [[1], [2, 3]]),
    (pa.list_view(pa.int8()), [[1], [2, 3]], [[1], [2, 3]]),
    (pa.list_(pa.int8(), 2), [[1, 2], [3, None]], [[1, 2], [3, None]]),
    (pa.dictionary(pa.int8(), pa.string()), ["a", "b"], ["a", "b"]),
    (pa.list_(pa.dictionary(pa.uint64(), pa.string())), [["a", None]], [["a", None]]),
    (pa.run_end_encoded(pa.int32(), pa.string()), ["a", "a", "b"], ["a", "a", "b"]),
    (pa.struct({"a": pa.int8(), "b": pa.string()}), [(1, '"')], ['{"a":1,"b":"\\""}']),
    (pa.map_(pa.int8(), pa.bool_()), [{1: True, 2: None}, {}], ['{"1":true,"2":null}', "{}"]),
]

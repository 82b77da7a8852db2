"""Round trips between pyarrow and the C API. The one argument is the path of libquern.so."""

import ctypes
import datetime as dt
import sys
import unittest
import uuid
from decimal import Decimal

import pyarrow as pa

quern = ctypes.CDLL(sys.argv.pop(1))
quern.quern_error_message.restype = ctypes.c_char_p
ArrowArrayStream = ctypes.c_void_p * 5
UTC = dt.UTC


class QuernError(Exception):
    pass


def call(name, *args):
    function = getattr(quern, name)
    function.restype = ctypes.c_void_p
    if error := function(*args):
        message = quern.quern_error_message(ctypes.c_void_p(error)).decode()
        quern.quern_error_free(ctypes.c_void_p(error))
        raise QuernError(message)


def make(name, *args):
    handle = ctypes.c_void_p()
    call(name, *args, ctypes.byref(handle))
    return handle


def exported(rows):
    stream = ArrowArrayStream()
    pa.RecordBatchReader.from_stream(rows)._export_to_c(ctypes.addressof(stream))
    return stream


def imported(function, handle):
    stream = ArrowArrayStream()
    call(function, handle, stream)
    return pa.RecordBatchReader._import_from_c(ctypes.addressof(stream))


# Types that come back as they went in.
KEPT = [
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
MOMENT = dt.datetime(1969, 12, 31, 23, 59, 58, tzinfo=UTC)
LONG = "more than twelve bytes"
CONVERTED = [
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


class PyarrowTest(unittest.TestCase):
    def setUp(self):
        database = make("quern_open", b":memory:", None)
        self.addCleanup(call, "quern_close", database)
        self.connection = make("quern_connect", database)
        self.addCleanup(quern.quern_disconnect, self.connection)

    def register(self, rows):
        call("quern_register_arrow", self.connection, b"given", exported(rows))

    def query(self, sql):
        result = make("quern_query", self.connection, sql.encode())
        reader = imported("quern_result_to_arrow", result)
        quern.quern_result_free(result)
        table = reader.read_all()
        table.validate(full=True)
        return table

    def stream(self, sql):
        statement = make("quern_prepare", self.connection, sql.encode())
        stream = make("quern_statement_stream", statement, None, ctypes.c_size_t(0))
        quern.quern_statement_free(statement)
        return imported("quern_stream_to_arrow", stream)

    def test_every_type_comes_back_from_a_table(self):
        for arrow_type, values in KEPT[1:]:
            with self.subTest(arrow_type):
                given = pa.table({"v": pa.array((values + [None]) * 9, arrow_type)}).slice(5, 11)
                self.register(given)
                stored = self.query("CREATE TABLE t AS FROM given; CHECKPOINT; FROM t")
                self.query("DROP TABLE t")
                self.assertEqual(stored, given)

    def test_slices_of_several_batches(self):
        for arrow_type, values, *expected in KEPT + CONVERTED:
            with self.subTest(arrow_type):
                whole = pa.array((values + [None]) * 9, arrow_type)
                wanted = (expected[0] + [None]) * 9 if expected else whole.to_pylist()
                self.register(
                    pa.table({"v": pa.chunked_array([whole[1:4], whole[:0], whole[11:]])})
                )
                self.assertEqual(
                    self.query("FROM given")["v"].to_pylist(), wanted[1:4] + wanted[11:]
                )

    def test_a_long_stream_keeps_its_order(self):
        names = pa.array(str(n % 7) for n in range(30_000))
        given = pa.table({"n": pa.array(range(30_000)), "name": names})
        self.register(given.set_column(1, "name", names.dictionary_encode()))
        self.assertEqual(self.stream("FROM given").read_all(), given)

    def test_the_appender_matches_columns_by_name(self):
        self.query("CREATE TABLE t (user_id INTEGER, kind VARCHAR DEFAULT 'view', n DOUBLE)")
        appender = make("quern_appender_open", self.connection, b"t", None)
        self.addCleanup(quern.quern_appender_free, appender)
        call("quern_appender_arrow", appender, exported(pa.table({"n": [1], "userId": [7]})))
        with self.assertRaisesRegex(QuernError, "user_id.*2.5"):
            call("quern_appender_arrow", appender, exported(pa.table({"user_id": [2.5]})))
        call("quern_appender_commit", appender, None, ctypes.c_size_t(0), None)
        self.assertEqual(self.query("FROM t").to_pylist(), [{"user_id": 7, "kind": "view", "n": 1}])

    def test_errors_cross_in_both_directions(self):
        def failing():
            yield pa.record_batch({"v": [1]})
            raise ValueError("the producer broke")

        self.register(pa.RecordBatchReader.from_batches(pa.schema({"v": pa.int64()}), failing()))
        with self.assertRaisesRegex(QuernError, "the producer broke"):
            self.query("FROM given")
        with self.assertRaisesRegex(pa.ArrowInvalid, "TINYINT"):
            self.stream("SELECT CAST(range AS TINYINT) FROM range(1000)").read_all()

    def test_what_sql_cannot_hold_is_refused(self):
        self.register(pa.table({"v": pa.array([1], pa.decimal256(39, 0)), "n": [7]}))
        self.assertEqual(self.query("SELECT n FROM given").to_pydict(), {"n": [7]})
        for array, message in [
            (pa.array([1], pa.decimal256(39, 0)), "no SQL type"),
            (pa.array([2**62], pa.timestamp("s")), "out of range"),
            (pa.array([b"\xff"]).view(pa.string()), "not UTF-8"),
            (pa.array(["{"], pa.json_()), "not valid JSON"),
            (pa.DictionaryArray.from_arrays([1], ["a"], safe=False), "outside its dictionary"),
        ]:
            self.register(pa.table({"v": array}))
            with self.assertRaisesRegex(QuernError, f'"v".*{message}'):
                self.query("FROM given")

    def test_what_was_given_is_released(self):
        before = pa.total_allocated_bytes()
        self.register(pa.table({"v": ["text"] * 10_000}))
        kept = self.query("FROM given")
        self.assertEqual(pa.total_allocated_bytes(), before)
        self.assertEqual(kept["v"][-1].as_py(), "text")


unittest.main()

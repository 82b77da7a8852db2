"""The ADBC driver, through Arrow's own driver manager, with pyarrow reading what it gives."""

import contextlib
import ctypes as c
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from querndb import LIBRARY_PATH

NOT_IMPLEMENTED, NOT_FOUND, ALREADY_EXISTS, INVALID_ARGUMENT, INVALID_STATE, INVALID_DATA = range(
    2, 8
)
INTEGRITY, CANCELLED, TIMEOUT, UNAUTHORIZED = 8, 11, 12, 14
manager = c.CDLL(f"{sys.prefix}/lib/libadbc_driver_manager.so")


class AdbcError(Exception):
    pass


def struct():
    """Zeroed room for any of ADBC's or Arrow's structures."""
    return (c.c_void_p * 16)()


def call(name, *arguments):
    error = struct()
    function = getattr(manager, "Adbc" + name)
    function.restype = c.c_uint8
    if status := function(*(a.encode() if isinstance(a, str) else a for a in arguments), error):
        raise AdbcError(status, c.string_at(error[0]).decode())


def fails(status):
    return pytest.raises(AdbcError, check=lambda error: error.args[0] == status)


def table_from(name, *arguments):
    stream = struct()
    call(name, *arguments, stream)
    table = pa.RecordBatchReader._import_from_c(c.addressof(stream)).read_all()
    table.validate(full=True)
    return table


def schema_from(name, *arguments):
    schema = struct()
    call(name, *arguments, schema)
    return pa.Schema._import_from_c(c.addressof(schema))


class Client:
    def __init__(self, database=None, connection=None):
        self.connection, self.statement = connection or struct(), struct()
        if not connection:
            call("ConnectionNew", self.connection)
            call("ConnectionInit", self.connection, database)
        call("StatementNew", self.connection, self.statement)

    def bind(self, **columns):
        array, schema = struct(), struct()
        pa.record_batch(columns)._export_to_c(c.addressof(array), c.addressof(schema))
        call("StatementBind", self.statement, array, schema)

    def update(self, sql=None):
        if sql:
            call("StatementSetSqlQuery", self.statement, sql)
        rows = c.c_int64()
        call("StatementExecuteQuery", self.statement, None, c.byref(rows))
        return rows.value

    def open(self, sql):
        stream = struct()
        call("StatementSetSqlQuery", self.statement, sql)
        call("StatementPrepare", self.statement)
        call("StatementExecuteQuery", self.statement, stream, None)
        return pa.RecordBatchReader._import_from_c(c.addressof(stream))

    def query(self, sql):
        return self.open(sql).read_all().to_pydict()

    def ingest(self, table, mode, **columns):
        stream = struct()
        pa.table(columns).to_reader()._export_to_c(c.addressof(stream))
        call("StatementSetOption", self.statement, "adbc.ingest.target_table", table)
        call("StatementSetOption", self.statement, "adbc.ingest.mode", "adbc.ingest.mode." + mode)
        call("StatementBindStream", self.statement, stream)
        return self.update()


@pytest.fixture
def clients(tmp_path):
    database = struct()
    call("DatabaseNew", database)
    for key, value in {"driver": LIBRARY_PATH, "uri": str(tmp_path), "threads": "2"}.items():
        call("DatabaseSetOption", database, key, value)
    call("DatabaseInit", database)
    pair = Client(database), Client(database)
    pair[0].update("""
        CREATE TABLE hits (day DATE NOT NULL, n BIGINT)
          PARTITION BY day(day) WITH (keep_events = false);
        CREATE ROLLUP daily AS SELECT day, sum(n) AS n FROM hits GROUP BY ALL""")
    yield pair
    for client in pair:
        call("StatementRelease", client.statement)
        call("ConnectionRelease", client.connection)
    call("DatabaseRelease", database)


@pytest.fixture
def client(clients):
    return clients[0]


def test_ingest_feeds_a_rollup(client):
    assert client.ingest("hits", "append", n=[1, 2], day=[date(2026, 1, 1)] * 2) == 2
    assert client.query("SELECT day, sum(n) AS n FROM hits GROUP BY day") == {
        "day": [date(2026, 1, 1)],
        "n": [3],
    }


def test_ingest_goes_by_the_primary_key(client):
    client.update(
        "CREATE TABLE ids (id BIGINT PRIMARY KEY, n BIGINT) WITH (on_conflict = 'ignore')"
    )
    client.ingest("ids", "append", id=[1, 2, 1], n=[10, 20, 30])
    assert client.query("FROM ids ORDER BY id") == {"id": [1, 2], "n": [10, 20]}
    arguments = client.connection, 0, None, None, "ids", None, None
    (catalog,) = table_from("ConnectionGetObjects", *arguments).to_pylist()
    (key,) = catalog["catalog_db_schemas"][0]["db_schema_tables"][0]["table_constraints"]
    assert (key["constraint_type"], key["constraint_column_names"]) == ("PRIMARY KEY", ["id"])


def test_ingest_modes(client):
    name = 'odd "name"'
    with fails(NOT_FOUND):
        client.ingest(name, "append", n=[0])
    client.ingest(name, "create_append", n=[1])
    with fails(ALREADY_EXISTS):
        client.ingest(name, "create", n=[0])
    client.ingest(name, "replace", m=[2])
    client.ingest(name, "create_append", m=[3])
    assert client.query('FROM "odd ""name""" ORDER BY m') == {"m": [2, 3]}


def test_parameters_run_a_row_at_a_time_and_all_or_nothing(client):
    client.bind(a=[1, None], b=[Decimal("0.10"), Decimal("2.50")])
    assert client.query("SELECT ?::INTEGER AS a, ?::DECIMAL(4,2) AS b") == {
        "a": [1, None],
        "b": [Decimal("0.10"), Decimal("2.50")],
    }
    for name in "StatementGetParameterSchema", "StatementExecuteSchema":
        assert schema_from(name, client.statement).types == [pa.int32(), pa.decimal128(4, 2)]
    client.bind(day=["2026-01-01", "no day"])
    with fails(INVALID_DATA):
        client.update("INSERT INTO hits VALUES (?, 1)")
    client.bind(day=["2026-01-01", "2026-01-02"])
    assert client.update() == 2
    assert client.query("SELECT sum(n) AS n FROM hits") == {"n": [2]}


# A lesser and a greater value of each type. As text, many of them order the other way.
ORDERED_PAIRS = [
    *(pa.array([9, 10], f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)),
    *(pa.array([9.5, 10.0]).cast(f"float{bits}") for bits in (16, 32, 64)),
    *(
        pa.array([Decimal("9.00"), Decimal("10.00")], kind(9, 2))
        for kind in (pa.decimal32, pa.decimal64, pa.decimal128, pa.decimal256)
    ),
    pa.array([Decimal("9" * 37), Decimal(10**37)]),
    pa.array([Decimal(9), Decimal(10)]).dictionary_encode(),
    pc.run_end_encode(pa.array([Decimal(9), Decimal(10)])),
    *(
        pa.array([[9], [10]], kind(pa.int32()))
        for kind in (pa.list_, pa.large_list, pa.list_view, pa.large_list_view)
    ),
    pa.array([[9], [10]], pa.list_(pa.int32(), 1)),
    pa.array([[["a, b", "NULL"]], [["b", None]]]),
    pa.array([False, True]),
    *(pa.array(["10", "9"], kind) for kind in ("string", "large_string", "string_view")),
    *(pa.array([b"\0", b"\xff"], kind) for kind in ("binary", "large_binary", pa.binary(1))),
    pa.array([uuid.UUID(int=n).bytes for n in (9, 2**127)], pa.uuid()),
    *(pa.array([date(1969, 1, 1), date(2026, 1, 1)], kind) for kind in ("date32", "date64")),
    *(
        pa.array([datetime(1969, 1, 1), datetime(2026, 1, 1)], pa.timestamp(unit, zone))
        for unit, zone in [("s", None), ("ms", "UTC"), ("us", "Asia/Tokyo"), ("ns", None)]
    ),
    *(pa.array([time(9), time(10)], kind) for kind in ("time32[s]", "time64[ns]")),
    pa.array([timedelta(days=9), timedelta(days=10)]),
    pa.array([(9, 0, 0), (10, 0, 0)], pa.month_day_nano_interval()),
]


def test_parameters_of_every_type_compare_as_their_values_do(client):
    for pair in ORDERED_PAIRS:
        client.ingest("pair", "replace", i=[0, 1], x=pair)
        client.bind(lesser=pair[:1], greater=pair[1:])
        found = client.query("SELECT $1 < $2 AS less, (SELECT i FROM pair WHERE x = $2) AS i")
        assert found == {"less": [True], "i": [1]}, pair.type
        client.bind(x=pair)
        assert client.query("SELECT ? AS x") == client.query("SELECT x FROM pair ORDER BY i")
        client.bind(x=pair)
        assert client.query("SELECT i FROM pair WHERE x = ?") == {"i": [0, 1]}, pair.type


def test_parameters_keep_their_types(client):
    client.bind(
        d=[Decimal("0.10")],
        l=[[1, 2]],
        u=pa.array([bytes(16)], pa.uuid()),
        s=[{"a": 1}],
        m=pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int8())),
        n=pa.array([None], pa.float64()),
    )
    sql = "SELECT $1 * 3 AS d, len($2) AS l, [typeof($3), typeof($4), typeof($5)] AS t, $6::DATE n"
    assert client.query(sql) == {
        "d": [Decimal("0.30")],
        "l": [2],
        "t": [["UUID", "JSON", "JSON"]],
        "n": [None],
    }


def test_writes_show_what_expired(client):
    def expired():
        count, text, length = c.c_int64(), c.create_string_buffer(8), c.c_size_t(8)
        call("StatementGetOptionInt", client.statement, "quern.expired_rows", c.byref(count))
        call("StatementGetOption", client.statement, "quern.expired_rows", text, c.byref(length))
        assert int(text.value) == count.value
        return count.value

    client.update("CREATE TABLE t (day DATE) PARTITION BY day(day) WITH (retention = '9 days')")
    old, new = date(2001, 1, 1), date.today()
    assert (client.ingest("t", "append", day=[old, new, old]), expired()) == (3, 2)
    client.bind(day=[old, new])
    assert client.query("INSERT INTO t VALUES (?)") == {"rows": [2], "expired": [1]}
    assert expired() == 1
    client.update(f"INSERT INTO t VALUES ('{old}');" * 3)
    assert expired() == 3
    client.query("FROM t")
    assert expired() == 0


def test_a_refused_value_is_named_with_its_row_and_column(client):
    days = [date(2026, 1, 1)] * 9000
    with pytest.raises(AdbcError, match='row 9000, column "n": "x"'):
        client.ingest("hits", "append", day=days, N=["1"] * 8999 + ["x"])
    with pytest.raises(AdbcError, match='row 2, column "day" is NOT NULL'):
        client.ingest("hits", "append", day=[days[0], None])
    with pytest.raises(AdbcError, match='row 2, column "ts": .* out of range'):
        client.ingest("new", "create", ts=pa.array([0, 2**62], pa.timestamp("s")))
    client.bind(day=["2026-01-01", "no day"])
    with pytest.raises(AdbcError, match='row 2 of the parameters, column "day"'):
        client.update("INSERT INTO hits VALUES (?, 1)")
    assert client.query("SELECT count(*) AS n FROM hits") == {"n": [0]}


def test_cancelling_a_statement_stops_it_and_no_other(client):
    other = Client(connection=client.connection)
    endless = "FROM range(1000000000000)"
    mine, others = client.open(endless), other.open(endless)
    call("StatementCancel", client.statement)
    others.read_next_batch()
    others = other.open(endless)  # Nor does another's start take the cancelling back.
    with pytest.raises(Exception, match="cancelled"):
        mine.read_next_batch()

    mine = client.open(endless)
    call("ConnectionCancel", client.connection)
    for rows in (mine, others):
        with pytest.raises(Exception, match="cancelled"):
            rows.read_next_batch()

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(other.update, f"SELECT max(range % 7) {endless}")
        while not running.done():
            with contextlib.suppress(AdbcError):  # It may not be running yet.
                call("StatementCancel", other.statement)
        assert running.exception().args[0] == CANCELLED
    call("StatementRelease", other.statement)


def test_an_address_is_no_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for uri in ("quern://db", "file:db", "gs://bucket/db", "~/db"):
        database = struct()
        call("DatabaseNew", database)
        call("DatabaseSetOption", database, "driver", LIBRARY_PATH)
        call("DatabaseSetOption", database, "uri", uri)
        with pytest.raises(AdbcError, match="cannot start with"):
            call("DatabaseInit", database)
        assert not list(tmp_path.iterdir())


def test_transactions(clients):
    writer, reader = clients
    with fails(INVALID_STATE):
        call("ConnectionCommit", writer.connection)
    call("ConnectionSetOption", writer.connection, "adbc.connection.autocommit", "false")
    for ending, rows in (("ConnectionRollback", 0), ("ConnectionCommit", 1)):
        writer.ingest("hits", "append", day=[date(2026, 1, 1)])
        assert reader.query("SELECT count(*) AS n FROM hits") == {"n": [0]}
        call(ending, writer.connection)
        assert reader.query("SELECT count(*) AS n FROM hits") == {"n": [rows]}


def test_a_failed_write_voids_the_transaction(client):
    client.ingest("hits", "append", day=[date(2026, 1, 1)])
    call("ConnectionSetOption", client.connection, "adbc.connection.autocommit", "false")
    for write in (
        lambda: client.ingest("hist", "append", n=[1]),
        lambda: client.ingest("hits", "append", day=["no day"]),
        lambda: client.update("INSRT INTO hits VALUES ('2026-01-01', 1)"),
        lambda: client.open("INSRT INTO hits VALUES ('2026-01-01', 1)"),
    ):
        client.update("DELETE FROM hits")
        with pytest.raises(AdbcError):
            write()
        with fails(INVALID_STATE):
            call("ConnectionCommit", client.connection)
        assert client.query("SELECT count(*) AS n FROM hits") == {"n": [1]}


def test_errors_and_cancelling(client):
    with fails(INVALID_ARGUMENT):
        client.query("SELEC 1")
    with fails(NOT_IMPLEMENTED):
        call("StatementSetOption", client.statement, "adbc.ingest.temporary", "true")
    rows = client.open("FROM range(1000000000000)")
    rows.read_next_batch()
    call("StatementCancel", client.statement)
    with pytest.raises(Exception, match="cancelled"):
        rows.read_all()


def test_statuses_are_those_of_the_header(client):
    for sql, status in {
        "FROM nothing": NOT_FOUND,
        "SELECT nothing FROM hits": NOT_FOUND,
        "DROP VIEW nothing": NOT_FOUND,
        "CREATE TABLE hits (n INTEGER)": ALREADY_EXISTS,
        "SELECT 'one'::INTEGER": INVALID_DATA,
        "INSERT INTO hits VALUES (NULL, 1)": INTEGRITY,
        "COMMIT": INVALID_STATE,
        "BEGIN READ ONLY; DELETE FROM hits": UNAUTHORIZED,
        "ROLLBACK; SET timeout = '50ms'; SELECT max(range % 7) FROM range(1000000000000)": TIMEOUT,
    }.items():
        with fails(status):
            client.update(sql)
    client.update("RESET timeout")
    with fails(ALREADY_EXISTS):
        client.ingest("hits", "append", colour=["red"])
    for name, handle in (
        ("StatementCancel", client.statement),
        ("ConnectionCancel", client.connection),
    ):
        with fails(INVALID_STATE):
            call(name, handle)

    database = struct()
    call("DatabaseNew", database)
    call("DatabaseSetOption", database, "driver", LIBRARY_PATH)
    call("DatabaseSetOption", database, "colour", "red")
    with fails(NOT_IMPLEMENTED):
        call("DatabaseInit", database)


def test_a_statement_is_described_without_running(client):
    def schemas(sql):
        call("StatementSetSqlQuery", client.statement, sql)
        names = "StatementGetParameterSchema", "StatementExecuteSchema"
        return [schema_from(name, client.statement) for name in names]

    assert schemas("SELECT n + $step AS next, $x AS x FROM daily WHERE day = $day") == [
        pa.schema({"step": pa.int64(), "x": pa.null(), "day": pa.date32()}),
        pa.schema({"next": pa.int64(), "x": pa.null()}),
    ]
    client.bind(step=[0.5], x=["a"], day=[date(2026, 1, 1)])
    described = schema_from("StatementExecuteSchema", client.statement)
    assert described.types == [pa.float64(), pa.string()]
    stream = struct()
    call("StatementExecuteQuery", client.statement, stream, None)
    assert pa.RecordBatchReader._import_from_c(c.addressof(stream)).read_all().schema == described

    assert schemas("INSERT INTO hits VALUES ('2026-01-01', 1)")[1].names == ["rows", "expired"]
    assert schemas("DROP ROLLUP daily")[1].names == []
    assert client.query("FROM daily") == {"day": [], "n": []}


def test_the_catalog(client):
    def objects(depth, table=None, types=None, column=None):
        arguments = client.connection, depth, None, None, table, types, column
        return table_from("ConnectionGetObjects", *arguments).to_pylist()

    def tables(*arguments):
        return objects(*arguments)[0]["catalog_db_schemas"][0]["db_schema_tables"]

    assert objects(1) == [{"catalog_name": "quern", "catalog_db_schemas": None}]
    assert [(t["table_name"], t["table_columns"]) for t in tables(3)] == [
        ("daily", None),
        ("hits", None),
    ]
    assert [t["table_name"] for t in tables(3, None, (c.c_char_p * 2)(b"ROLLUP"))] == ["daily"]
    ((column,),) = (table["table_columns"] for table in tables(0, "h%", None, "d_y"))
    assert (column["column_name"], column["ordinal_position"], column["xdbc_nullable"]) == (
        "day",
        1,
        0,
    )

    schema = schema_from("ConnectionGetTableSchema", client.connection, None, None, "hits")
    assert schema == pa.schema({"day": pa.date32(), "n": pa.int64()})
    assert "VIEW" in table_from("ConnectionGetTableTypes", client.connection)[0].to_pylist()
    info = table_from("ConnectionGetInfo", client.connection, None, c.c_size_t(0)).to_pydict()
    assert dict(zip(*info.values(), strict=True)).items() >= {0: "Quern", 103: 1_001_000}.items()

    value, length = c.create_string_buffer(8), c.c_size_t(8)
    call(
        "ConnectionGetOption",
        client.connection,
        "adbc.connection.db_schema",
        value,
        c.byref(length),
    )
    assert value.value == b"main"

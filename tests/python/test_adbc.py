"""The ADBC driver, through Arrow's own driver manager, with pyarrow reading what it gives."""

import ctypes as c
import sys
from datetime import date
from decimal import Decimal

import pyarrow as pa
import pytest
from querndb import LIBRARY_PATH

NOT_IMPLEMENTED, NOT_FOUND, ALREADY_EXISTS, INVALID_ARGUMENT, INVALID_STATE, INVALID_DATA = range(
    2, 8
)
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
    def __init__(self, database):
        self.connection, self.statement = struct(), struct()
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
    assert schema_from("StatementGetParameterSchema", client.statement).types == [pa.null()] * 2
    assert schema_from("StatementExecuteSchema", client.statement).types == [
        pa.int32(),
        pa.decimal128(4, 2),
    ]
    client.bind(day=["2026-01-01", "no day"])
    with fails(INVALID_DATA):
        client.update("INSERT INTO hits VALUES (?, 1)")
    client.bind(day=["2026-01-01", "2026-01-02"])
    assert client.update() == 2
    assert client.query("SELECT sum(n) AS n FROM hits") == {"n": [2]}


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
        with fails(INVALID_ARGUMENT):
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

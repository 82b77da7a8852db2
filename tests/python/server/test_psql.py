"""psql, unchanged, against the server."""

from pathlib import Path

import pytest
from local_server import Server
from wire import psql


def lines(server: Server, *commands: str, stdin: str = "", **login: str) -> list[str]:
    done = psql(server, *commands, stdin=stdin, **login)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.splitlines()


def test_it_lists_tables_views_and_rollups(reader: Server) -> None:
    assert lines(reader, r"\dt")[2:-1] == [
        "public|calls|table|quern",
        "public|salaries|table|quern",
    ]
    assert lines(reader, r"\d")[3:5] == [
        "public|calls_daily|materialized view|quern",
        "public|payroll|view|quern",
    ]
    assert lines(reader, r"\dt public.sal*")[2:-1] == ["public|salaries|table|quern"]


def test_it_describes_a_table(reader: Server) -> None:
    assert lines(reader, r"\d calls") == [
        'Table "public.calls"',
        "Column|Type|Collation|Nullable|Default",
        "ts|timestamp with time zone||not null|",
        "tenant|integer||not null|",
        "id|bigint||not null|",
        "cost|numeric(9,2)|||0.00",
        "tags|text[]|||",
        "Indexes:",
        '    "calls_pkey" PRIMARY KEY, quern (tenant, id)',
    ]


@pytest.mark.parametrize(
    "command, expected",
    [
        (r"\d+ payroll", "SELECT sum(amount) AS total FROM salaries"),
        (r"\sv payroll", "VIEW public.payroll AS\nSELECT sum(amount) AS total FROM salaries"),
        (r"\d+ calls_daily", "cost|numeric(38,2)"),
        (r"\dt+", "public|calls|table|quern|permanent|quern|"),
        (r"\di", "public|calls_pkey|index|quern|calls"),
        (r"\l", "quern|quern|UTF8"),
        (r"\dn", "public|quern"),
        (r"\du", "quern||{}"),
        (r"\df", "(0 rows)"),
        ("SELECT pg_get_viewdef('payroll'::regclass)", "AS total FROM salaries"),
        ("SELECT 'bytes: ' || (pg_table_size('public.calls') > 0)", "bytes: true"),
        ("SELECT table_schema, column_name FROM information_schema.key_column_usage", "public|id"),
    ],
)
def test_other_listings(reader: Server, command: str, expected: str) -> None:
    assert expected in "\n".join(lines(reader, command))


@pytest.mark.parametrize("options", ["", "CSV HEADER", "(FORMAT csv, DELIMITER ';')", "BINARY"])
def test_copy_goes_out_and_in(writer: Server, tmp_path: Path, options: str) -> None:
    assert lines(
        writer,
        r"""CREATE TEMP TABLE a AS FROM (VALUES
              (1, '', NULL), (2, NULL, X'5C0A'), (3, E' "x",;\t\\N\n', X'00'), (4, '\.', NULL),
              (5, 'NULL', NULL), (6, '# é', NULL)) t(n, s, b);
            CREATE TEMP TABLE b AS FROM a LIMIT 0""",
        rf"\copy a TO '{tmp_path}/rows' {options}",
        rf"\copy b FROM '{tmp_path}/rows' {options}",
        "SELECT count(*) AS n FROM (FROM a INTERSECT FROM b)",
    )[-5:-1] == ["COPY 6", "COPY 6", "n", "6"]


def test_copy_reads_the_data_in_a_script(writer: Server) -> None:
    script = "CREATE TEMP TABLE a (n INT, s TEXT);\nCOPY a (s) FROM STDIN CSV;\nn\n\\.\nFROM a;"
    assert lines(writer, stdin=script) == ["CREATE TABLE", "COPY 1", "n|s", "|n", "(1 row)"]


def test_an_error_points_at_its_place(reader: Server) -> None:
    assert psql(reader, "SELECT 'é'; SELECT cots FROM calls").stderr.splitlines()[1:] == [
        "LINE 1: SELECT 'é'; SELECT cots FROM calls",
        "                           ^",
    ]
    assert psql(reader, "SELECT (1").stderr.startswith('ERROR:  syntax error: expected ")"')


@pytest.mark.parametrize("user", ["quern", "nobody"])
def test_a_wrong_password_is_refused(reader: Server, user: str) -> None:
    done = psql(reader, "SELECT 1", user=user, password="guess")
    assert done.returncode == 2
    assert f'password authentication failed for user "{user}"' in done.stderr


@pytest.mark.parametrize(
    "sql", ["INSERT INTO salaries VALUES ('a', 1)", "DROP VIEW payroll", "COPY salaries FROM STDIN"]
)
def test_a_write_is_refused_without_writable(reader: Server, sql: str) -> None:
    assert "read_only, so it cannot change anything" in psql(reader, sql).stderr


def test_a_tenant_sees_only_its_own(reader: Server) -> None:
    acme = {"user": "acme", "password": "acme"}
    assert lines(reader, "SELECT tenant, cost FROM calls", **acme)[1:-1] == ["7|1.25"]
    assert lines(reader, "SELECT * FROM calls WHERE tenant = 8", **acme)[1:] == ["(0 rows)"]
    assert "there is no table" in psql(reader, "FROM salaries", **acme).stderr
    assert "fixed for this user" in psql(reader, "SET tenant = 8", **acme).stderr
    assert lines(reader, r"\dt+", **acme)[2:-1] == ["public|calls|table|quern|permanent|quern||"]
    catalog = "\n".join(
        lines(
            reader,
            r"\d",
            r"\d calls",
            "FROM pg_attribute",
            "FROM pg_views",
            "FROM information_schema.columns",
            **acme,
        )
    )
    assert "calls_daily" in catalog
    assert not [word for word in ("salaries", "payroll", "amount") if word in catalog]

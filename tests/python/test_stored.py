"""Databases that an earlier build wrote, in tests/stored, can still be read and written."""

import shutil
from pathlib import Path

import pytest
import querndb

STORED = Path(__file__).parents[1] / "stored"
QUERIES = [
    "SELECT *, doc->>'page' FROM hits WHERE ts >= '2026-01-02' ORDER BY ts",
    "SELECT * FROM hits_daily ORDER BY day, site",
    "SELECT * FROM slow WHERE ts >= '2026-01-02' ORDER BY ts",
    "SELECT * FROM kinds ORDER BY id",
    "SELECT count(*), bit_xor(hash(n, word, far, bits, nothing)) FROM blocks",
    "SELECT n FROM blocks WHERE word BETWEEN 'm10' AND 'm12' ORDER BY n",
    "SELECT * FROM floats ORDER BY x",
    "SELECT * FROM days_all ORDER BY months",
    "SELECT * FROM quern_sources()",
    "SELECT name, complete_from, retention FROM quern_tables() ORDER BY name",
]
QUERIES_OF_VERSION_2 = [
    "SELECT * FROM kept_events('usage') ORDER BY id",
    "SELECT * FROM kept_events('usage') AT (SNAPSHOT => 'early') ORDER BY id",
    "SELECT * FROM usage WHERE tenant = 1 AND id = md5('400')::UUID",
    "SELECT * FROM usage_daily ORDER BY day, tenant",
    "SELECT c.key, sum(c.value::INTEGER) FROM usage, json_each(counts) c GROUP BY ALL ORDER BY ALL",
    "SELECT * FROM encodings ORDER BY rising",
    "SELECT * FROM floats AT (SNAPSHOT => 'early') ORDER BY x",
    "SELECT rising FROM encodings WHERE scattered = hash(7) % 1000000000 ORDER BY rising",
    "SELECT rising FROM encodings WHERE line = repeat('a long line ', 20) || 7",
    "SELECT table_name, on_conflict, version, keys, key_retention FROM quern_keys()",
    "SELECT * FROM quern_policies()",
    "SELECT * FROM quern_macros()",
    "SELECT name FROM quern_snapshots() ORDER BY name",
]
# These visitors are in the stored sketches already, so a change of hash would show.
MORE = """
    INSERT INTO hits (ts, site, visitor, bytes, ms)
    SELECT TIMESTAMP '2026-01-02 01:00' + to_seconds(i), 'site0', i, 1, 2 FROM range(1, 9) t(i);
    COMPACT"""
# Likewise these keys, of events that are gone and of ones that are kept.
MORE_OF_VERSION_2 = """
    INSERT INTO usage (ts, tenant, id, revision, units)
    SELECT '2026-02-03', i % 3, md5(i::VARCHAR)::UUID, i % 2 + 1, 1 FROM range(0, 1100, 25) t(i);
    """


@pytest.fixture(params=sorted(STORED.glob("*/*/")), ids=lambda at: f"{at.parent.name}-{at.name}")
def original(request):
    return request.param


@pytest.fixture
def copy(original, minio, path, prefix, tmp_path):
    if original.name == "folder":
        return shutil.copytree(original, tmp_path / "copy")
    for file in original.rglob("*"):
        if file.is_file():
            minio.send("PUT", prefix + str(file.relative_to(original)), file.read_bytes())
    return path


def test_it_gives_the_answers_of_a_new_database(original, copy):
    script, queries, more = (STORED / "make.sql").read_text(), QUERIES, MORE
    if int(original.parent.name) >= 2:
        script += (STORED / "make2.sql").read_text()
        queries, more = queries + QUERIES_OF_VERSION_2, MORE_OF_VERSION_2 + more
    with querndb.connect() as new, querndb.connect(copy) as stored:
        new.query(script)
        for step in ["CHECK DATABASE", more]:
            new.query(step)
            stored.query(step)
            for sql in queries:
                expected = list(new.query(sql))
                assert expected, sql
                assert repr(list(stored.query(sql))) == repr(expected)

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
    "SELECT * FROM floats",
    "SELECT * FROM days_all ORDER BY months",
    "SELECT * FROM quern_sources()",
    "SELECT name, complete_from, retention FROM quern_tables() ORDER BY name",
]
# These visitors are in the stored sketches already, so a change of hash would show.
MORE = """
    INSERT INTO hits (ts, site, visitor, bytes, ms)
    SELECT TIMESTAMP '2026-01-02 01:00' + to_seconds(i), 'site0', i, 1, 2 FROM range(1, 9) t(i);
    COMPACT"""


@pytest.fixture(params=sorted(STORED.glob("*/*/")), ids=lambda at: f"{at.parent.name}-{at.name}")
def copy(request, minio, path, prefix, tmp_path):
    if request.param.name == "folder":
        return shutil.copytree(request.param, tmp_path / "copy")
    for file in request.param.rglob("*"):
        if file.is_file():
            minio.send("PUT", prefix + str(file.relative_to(request.param)), file.read_bytes())
    return path


def test_it_gives_the_answers_of_a_new_database(copy):
    with querndb.connect() as new, querndb.connect(copy) as stored:
        new.query((STORED / "make.sql").read_text())
        for step in ["CHECK DATABASE", MORE]:
            new.query(step)
            stored.query(step)
            for sql in QUERIES:
                expected = list(new.query(sql))
                assert expected, sql
                assert repr(list(stored.query(sql))) == repr(expected)

"""The peak memory of a process, which only a build without sanitizers can show."""

import subprocess
import sys

import pytest

LIMIT_MB = 128
PROGRAM = """
import sys
from pathlib import Path
import querndb

def peak():
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024

folder, limit, copies = sys.argv[1], sys.argv[2], int(sys.argv[3])
rows = 12_000_000 // (32 * copies)
before = peak()
with querndb.connect(folder, memory_limit=limit, sync="off", threads=2) as db:
    db.query("CREATE TABLE t (i BIGINT, s VARCHAR)")
    for n in range(30):
        db.query(f'''
            INSERT INTO t SELECT i, repeat(md5(i::VARCHAR), {copies})
            FROM range({n * rows}, {(n + 1) * rows}) r(i);
            CHECKPOINT''')
    db.query("COMPACT t")
    right = f"SELECT count(*) FROM t WHERE s = repeat(md5(i::VARCHAR), {copies})"
    assert list(db.query(right)) == [(30 * rows,)]
print(peak() - before)
"""


@pytest.mark.parametrize("copies", [1, 30, 3000, 60_000])
def test_strings_of_any_length_are_written_and_compacted_within_the_limit(tmp_path, copies):
    command = [sys.executable, "-c", PROGRAM, tmp_path / "db", f"{LIMIT_MB}MB", str(copies)]
    grown = int(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    assert grown <= 1.2 * LIMIT_MB * 1e6

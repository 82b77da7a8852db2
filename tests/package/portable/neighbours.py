"""Imports the modules named as arguments, in that order, and then uses them all in one process.

Their symbols are made global, which is when two copies of a library would meet. This pyarrow comes
with a shared Abseil, RE2 and zstd of other versions than Quern's.
"""

import importlib
import os
import sys

sys.setdlopenflags(os.RTLD_NOW | os.RTLD_GLOBAL)
modules = {name: importlib.import_module(name) for name in sys.argv[1:]}
duckdb, polars, pyarrow, querndb = (modules[name] for name in sorted(modules))
compute = importlib.import_module("pyarrow.compute")

SQL = "SELECT count(*) FROM 'flights.parquet' WHERE regexp_matches(dest, '^(LAX|S.O)$')"
[(expected,)] = duckdb.sql(SQL).fetchall()
assert expected > 0

db = querndb.connect()
assert list(db.query(SQL)) == [(expected,)]
flights = db.query("SELECT dest FROM 'flights.parquet'").to_arrow()
assert (
    compute.sum(compute.match_substring_regex(flights["dest"], "^(LAX|S.O)$")).as_py() == expected
)
assert polars.from_arrow(flights)["dest"].str.contains("^(LAX|S.O)$").sum() == expected

# Each runtime throws and catches its own exceptions.
for fail, error in [(db.query, querndb.Error), (duckdb.sql, duckdb.Error)]:
    try:
        fail("SELECT nothing")
    except error:
        continue
    raise AssertionError(f"{fail} did not fail")

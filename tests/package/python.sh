#!/usr/bin/env bash
# Installs the package for the Python $2: from a git URL, and from a wheel into the folder $3.
set -euo pipefail
source "$(dirname "$0")/scratch.sh"
export PIP_NO_INDEX=1 PIP_QUIET=1 PIP_ROOT_USER_ACTION=ignore
wheels=$(dirname "$3")/wheel

"$2" -m pip install --no-build-isolation --target from-git "git+$url"
PYTHONPATH=from-git "$2" - <<'PYTHON'
import pyarrow.parquet
import querndb

pyarrow.parquet.write_table(pyarrow.table({"n": [40, 2]}), "hits.parquet")
rows = querndb.connect().query("""
    CREATE TABLE hits (n BIGINT) WITH (keep_events = false);
    CREATE ROLLUP total AS SELECT sum(n) AS n FROM hits;
    COPY hits FROM 'hits.parquet';
    SELECT sum(n) FROM hits""")
assert list(rows) == [(42,)]
PYTHON

rm -rf "$wheels" "$3"
"$2" -m pip wheel --no-build-isolation --wheel-dir "$wheels" "$sources"
"$2" -m pip install --target "$3" "$wheels"/querndb-*.whl

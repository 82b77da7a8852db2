"""Runs load.sql and query.sql, and prints the answer as CSV."""

from pathlib import Path

import querndb

with querndb.connect("from-python") as db:
    db.query(Path("load.sql").read_text())
    print("day,flights,miles")
    for row in db.query(Path("query.sql").read_text()):
        print(*row, sep=",")

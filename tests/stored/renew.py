"""Writes the databases of this folder anew: tools/run cluster tests/stored/renew.py

A released format must stay readable, so its databases are never renewed.
"""

import shutil
import tempfile
from pathlib import Path

import local_minio
import querndb

HERE = Path(__file__).parent
VERSION = HERE / "1"


def main() -> None:
    script = (HERE / "make.sql").read_text()
    shutil.rmtree(VERSION, ignore_errors=True)
    # Both are copied while they are open, since closing would empty the log.
    with tempfile.TemporaryDirectory() as folder, querndb.connect(folder, threads=1) as db:
        db.query(script)
        shutil.copytree(folder, VERSION / "folder")
    with (
        local_minio.running() as minio,
        querndb.connect(f"s3://{local_minio.BUCKET}", threads=1) as db,
    ):
        db.query(script)
        newest = max(minio.sizes("manifests/"))
        for name in minio.sizes(""):
            if "/" in name and Path(name).name < newest:
                continue
            file = VERSION / "bucket" / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(minio.send("GET", name))


if __name__ == "__main__":
    main()

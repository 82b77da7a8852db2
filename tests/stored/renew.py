"""Writes the databases of a new format version: tools/run cluster tests/stored/renew.py

A frozen format must stay readable, so its databases are never renewed.
"""

import shutil
import struct
import sys
import tempfile
from pathlib import Path

import local_minio
import querndb

HERE = Path(__file__).parent
LAST_FROZEN_VERSION = 2


def written_version() -> int:
    """The format version in the header of a manifest that the loaded library writes."""
    with tempfile.TemporaryDirectory() as folder, querndb.connect(folder, threads=1):
        manifest = next(Path(folder).glob("*.manifest")).read_bytes()
    return int(struct.unpack_from("<Q", manifest, len(b"QUERNCAT"))[0])


def main() -> None:
    version = written_version()
    if version <= LAST_FROZEN_VERSION:
        sys.exit(f"format version {version} is frozen, so its databases stay as they are")
    target = HERE / str(version)
    script = "".join(file.read_text() for file in sorted(HERE.glob("make*.sql")))
    shutil.rmtree(target, ignore_errors=True)
    # Both are copied while they are open, since closing would empty the log.
    with tempfile.TemporaryDirectory() as folder, querndb.connect(folder, threads=1) as db:
        db.query(script)
        shutil.copytree(folder, target / "folder")
    with (
        local_minio.running() as minio,
        querndb.connect(f"s3://{local_minio.BUCKET}", threads=1) as db,
    ):
        db.query(script)
        newest = max(minio.sizes("manifests/"))
        for name in minio.sizes(""):
            if "/" in name and Path(name).name < newest:
                continue
            file = target / "bucket" / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(minio.send("GET", name))


if __name__ == "__main__":
    main()

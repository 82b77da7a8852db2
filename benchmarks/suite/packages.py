"""Fetches the peers and the public data from npm, where their makers publish them."""

import os
import subprocess
import tarfile
from pathlib import Path

CACHE = Path(os.environ.get("QUERN_BENCH_CACHE", "build/bench"))


def fetch(package: str, *files: str) -> Path:
    """Returns the folder that holds these files of the package."""
    folder = CACHE / "peers" / package.replace("/", "+")
    if not (folder / "complete").exists():
        folder.mkdir(parents=True, exist_ok=True)
        packed = subprocess.check_output(["npm", "pack", "-s", package], cwd=folder, text=True)
        archive = folder / packed.strip()
        with tarfile.open(archive) as tar:
            for file in files:
                tar.extract(f"package/{file}", folder)
        archive.unlink()
        (folder / "complete").touch()
    return folder / "package"

import subprocess
from pathlib import Path

from local_server import Server


def test_node_pg(writer: Server) -> None:
    script = Path(__file__).with_name("node_pg.js")
    # Neither UTC nor a whole hour from it, so that a time taken for local would show.
    subprocess.run(["node", script], env=writer.variables() | {"TZ": "Asia/Kolkata"}, check=True)

import subprocess
from pathlib import Path

from local_server import Server


def test_jdbc(writer: Server) -> None:
    program = Path(__file__).with_name("Jdbc.java")
    flags = ["-Duser.timezone=Asia/Kolkata", "-cp", "/usr/share/java/postgresql.jar"]
    subprocess.run(["java", *flags, program], env=writer.variables(), check=True)

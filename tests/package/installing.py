"""What the checks of an installed aucwatch share."""

import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]


def output(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@contextmanager
def served_demo(venv, folder, environment=None):
    """Gives the dashboard's URL."""
    command = [venv / "bin" / "aucwatch", "demo", "--port", "0"]
    with subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.PIPE, text=True) as demo:
        try:
            said = ""
            while not (url := re.search(r"http://127.0.0.1:\d+/", said)):
                line = demo.stderr.readline()
                assert line, said
                said += line
            yield url[0]
        finally:
            demo.terminate()
    assert demo.returncode == 0

import re
import socket
import subprocess
import sys

from tests.command import aucwatch, show
from tests.dashboard.server.client import ask


def test_serve_with_schedule_catches_up_serves_and_stops_on_sigterm(tmp_path):
    (tmp_path / "report.csv").write_text(
        "time,business_line,model,impressions,clicks\n2026-03-01,feed,a,100,7\n"
    )
    (config := tmp_path / "aucwatch.toml").write_text(
        '[[online]]\npath = "report.csv"\n[dashboard]\nprefix = "auc"'
    )
    command = [sys.executable, "-m", "aucwatch.cli", "serve", "--port", "0", "--schedule"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as server:
        try:
            said = ""
            while not ("The dashboard is at" in said and re.search("Next run|Trying again", said)):
                line = server.stderr.readline()
                assert line, said
                said += line
            assert ask(re.search(r"http://127.0.0.1:\d+/auc/", said)[0] + "healthz").status == 200
        finally:
            server.terminate()
        assert server.wait(30) == 0
    assert [row["clicks"] for row in show("online", config=config)] == [7]


def test_a_port_in_use_is_named(tmp_path):
    (config := tmp_path / "aucwatch.toml").write_text("")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        said = aucwatch("serve", "--port", port, config=config, status=1).stderr
    assert f"127.0.0.1:{port}" in said
    assert "another --port" in said

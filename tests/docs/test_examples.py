"""The examples in the README and the manual. `<!-- not run -->` on the line before a block exempts it."""

import re
import shlex
import textwrap
from pathlib import Path

import pytest
import typer.main
from aucwatch.cli.app import app
from aucwatch.models.tables import Base
from aucwatch.pipeline.config import Config, load_config
from sqlalchemy import text

from tests.site import LOG, Site

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(<!-- not run -->\s*)?^ *```(\w*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)
COMMAND = re.compile(
    r"(?:^ *|^\$ |&& |bin/)aucwatch ([^\n\"|>&;#]*(?:\"[^\n\"]*\"[^\n\"|>&;#]*)*)", re.MULTILINE
)


def blocks(page, language):
    found = BLOCK.findall(page.read_text("utf-8"))
    return [textwrap.dedent(code) for exempt, kind, code in found if kind == language and not exempt]


def examples(language):
    return [
        pytest.param(code, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, code in enumerate(blocks(page, language), 1)
    ]


def command_lines():
    shell = [
        code for page in PAGES for _, kind, code in BLOCK.findall(page.read_text("utf-8")) if kind != "text"
    ]
    return sorted({line.strip() for code in shell for line in COMMAND.findall(code.replace("\\\n", " "))})


@pytest.mark.parametrize("code", examples("toml"))
def test_a_config_loads(code, tmp_path, monkeypatch):
    for name in re.findall(r"\$\{(\w+)\}", code):
        monkeypatch.setenv(name, "https://example.com/")
    (tmp_path / "aucwatch.toml").write_text(code, "utf-8")
    assert load_config(tmp_path / "aucwatch.toml").model_fields_set > {"folder", "variables"}


def test_the_queries_run_on_every_database(any_store):
    with any_store.read() as conn:
        for query in (code for page in PAGES for code in blocks(page, "sql")):
            assert conn.execute(text(query)).keys()


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.stem
)
def test_a_pages_python_runs_beside_a_config(page, tmp_path, monkeypatch):
    Site(tmp_path, LOG).log(1)
    monkeypatch.chdir(tmp_path)
    names = {}
    for code in blocks(page, "python"):
        exec(compile(code, str(page), "exec"), names)
    assert names.keys() > {"__builtins__"}


@pytest.mark.parametrize("line", command_lines())
def test_a_command_line_parses(line):
    reached = []

    def disarm(command):
        command.callback = lambda **_: reached.append(command)
        for each in getattr(command, "commands", {}).values():
            disarm(each)

    disarm(command := typer.main.get_command(app))
    command.main(shlex.split(line), standalone_mode=False)
    assert line.endswith(("--help", "--version")) or not hasattr(reached[-1], "commands")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_within_the_manual_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text("utf-8"))
    ):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("store", Base.metadata.tables),
        ("configuration", Config.model_fields.keys() - {"folder", "variables"}),
    ],
)
def test_every_table_and_top_level_key_is_documented(page, names):
    written = (ROOT / "docs" / f"{page}.md").read_text("utf-8")
    assert [name for name in names if not re.search(rf"`\[*{name}\b", written)] == []

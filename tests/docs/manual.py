"""The pages of the manual, and their examples. `<!-- not run -->` on the line before a block exempts it."""

import re
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(<!-- not run -->\s*)?^ *```(\w*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)


def examples(page, languages):
    found = BLOCK.findall(page.read_text("utf-8"))
    return [textwrap.dedent(code) for exempt, kind, code in found if kind in languages and not exempt]

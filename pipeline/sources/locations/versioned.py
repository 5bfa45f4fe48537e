"""Recognise the folders of versioned tables, which keep superseded files beside the current ones."""

import re
from collections.abc import Callable, Collection, Iterable

# What lies in a table's root folder, by its format.
_JOURNALS = {"_delta_log": "Delta", ".hoodie": "Hudi", "snapshot/LATEST": "Paimon"}
_ICEBERG_FILE = re.compile(r".*\.metadata\.json(?:\.gz)?")
_HIVE_ACID_FOLDER = re.compile(r"(?:base|delta|delete_delta)_0\d{6,}(?:_v?\d+)*")


def table_format(
    files: Iterable[str], exists: Callable[[str], bool], names_in: Callable[[str], Collection[str]]
) -> str | None:
    """The format of the table that any of these files belongs to, however far above them its root is."""
    seen = set()
    for path in files:
        while (path := path.rpartition("/")[0]) and path not in seen:
            seen.add(path)
            if _HIVE_ACID_FOLDER.fullmatch(path.rpartition("/")[2]):
                return "Hive ACID"
            for journal, name in _JOURNALS.items():
                if exists(f"{path}/{journal}"):
                    return name
            if exists(f"{path}/metadata") and any(map(_ICEBERG_FILE.fullmatch, names_in(f"{path}/metadata"))):
                return "Iceberg"
    return None

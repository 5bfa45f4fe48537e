"""A database's error, in words of our own: its text may quote the query's literals and the rows' values."""

import re

from sqlalchemy import URL, exc

from ...common.errors import InputError

_LITERAL = re.compile(r"""'(?:[^'\\]|\\.)*'|"[^"]*"|(\$\w*\$).*?\1|--[^\n]*|/\*.*?\*/""", re.DOTALL)
_ABSENT = r"(?:does not exist|doesn't exist|not found)"
# What SQLite, PostgreSQL, MySQL and their relatives say -> what we say. A group catches a name.
_KINDS = {
    r"syntax error|SQL syntax|unrecognized token|incomplete input|unterminated": "syntax error",
    rf"(?:no such|unknown) column:? (\S+)|column (\S+) {_ABSENT}": "no such column",
    rf"(?:no such|unknown) table:? (\S+)|(?:relation|table|view) (\S+) {_ABSENT}": "no such table",
    rf"(?:no such|unknown) function:? (\S+)|function ([^\s(]+)(?:\(.*\))? {_ABSENT}": "no such function",
    r"ambiguous column name: (\S+)|column (?:reference )?(\S+) .*is ambiguous": "ambiguous column",
    r"denied.* for (?:table|view|schema|column) (\S+)|denied|not authorized": "permission denied",
    r"column (\S+) must appear in the GROUP BY|in GROUP BY": "a column is missing from GROUP BY",
    r"operator does not exist": "it compares or combines values of different types",
    r"invalid input|incorrect \w+ value|out of range|could not decode|conversion": "a value of a wrong type",
    r"required for bind parameter": "only the date parameters are bound; write any other colon as \\:",
    r"timeout|timed out|execution time|max_statement_time": "it timed out",
    r"lost connection|gone away|closed the connection|terminating connection": "the connection was lost",
    r"database is locked": "the database is locked",
    r"not a database|malformed": "the file is damaged, or is no database",
    r"does not return rows": "it gives no rows; it must be a SELECT",
}


def connection_failure(error: exc.SQLAlchemyError, url: URL, origin: str) -> InputError:
    """No query has been sent, so the driver's words can hold only parts of the URL."""
    return InputError(f"{origin} failed: {_driver_text(error, url).splitlines()[0][:300]}")


def query_failure(error: exc.SQLAlchemyError, url: URL, origin: str, query: str) -> InputError:
    text = _driver_text(error, url)
    cause = _known_cause(text.splitlines()[0], query)
    if cause is None:
        original = getattr(error, "orig", None) or error
        code = "".join(f" {first}" for first in original.args[:1] if isinstance(first, int))
        cause = f"{type(original).__name__}{code}"
    return InputError(f"{origin} failed: {cause}; `aucwatch check` shows the database's own words", text)


def _known_cause(line: str, query: str) -> str | None:
    """A name is repeated only if the query has it outside quotes, where no literal can be."""
    bare_words = set(re.findall(r"\w+", _LITERAL.sub(" ", query).lower()))
    for pattern, kind in _KINDS.items():
        if found := re.search(pattern, line, re.IGNORECASE):
            words = re.findall(r"\w+", "".join(filter(None, found.groups())))
            name = ".".join(word for word in words if word.lower() in bare_words)
            return f"{kind}: {name}" if name and words[-1].lower() in bare_words else kind
    return None


def _driver_text(error: exc.SQLAlchemyError, url: URL) -> str:
    text = str(getattr(error, "orig", None) or error).strip() or type(error).__name__
    keys = [value for name, value in url.query.items() if re.search("pass|pwd|token|key|secret", name)]
    for secret in filter(None, [url.password, *keys]):
        text = text.replace(str(secret), "***")
    return text

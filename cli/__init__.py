"""The `aucwatch` command."""


def main() -> None:
    from .app import app

    app(prog_name="aucwatch")

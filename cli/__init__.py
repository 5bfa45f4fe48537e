"""The `aucwatch` command."""

import os


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # matrices here are tiny, and idle BLAS threads spin
    from .app import app

    app(prog_name="aucwatch")

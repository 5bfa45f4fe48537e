"""The `aucwatch` command."""

import gc
import os


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # matrices here are tiny, and idle BLAS threads spin
    # Imports make a million lasting objects. Searching them for garbage, again and again and once more at
    # exit, took a fifth of a short run.
    gc.set_threshold(700_000)
    from .app import app

    try:
        app(prog_name="aucwatch")
    finally:
        gc.freeze()

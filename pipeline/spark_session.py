"""The Spark session that sources with `engine = "spark"` share."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from .config import Config
from .errors import AucwatchError

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


@contextmanager
def spark_session(config: Config) -> Iterator[SparkSession]:
    """It stays open for the next day. Spark's failures leave as one line, without the JVM's traceback."""
    try:
        from py4j.protocol import Py4JError
        from pyspark.errors import PySparkException
        from pyspark.sql import SparkSession
    except ImportError:
        raise AucwatchError("""engine = "spark" needs pyspark: pip install 'aucwatch[spark]'""") from None
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)  # executors need this very environment
    builder = SparkSession.Builder().appName("aucwatch").config("spark.ui.showConsoleProgress", "false")
    if any(source.table or source.query for source in config.sources if source.engine == "spark"):
        builder = builder.enableHiveSupport()
    try:
        yield SparkSession.getActiveSession() or builder.config(map=dict(config.spark)).getOrCreate()
    except (PySparkException, Py4JError) as error:
        lines = [line for line in str(error).splitlines() if line.strip() and not line[0].isspace()]
        raise AucwatchError(f"Spark failed: {' '.join(lines[:2])[:400]}") from None

import threading
import time
from concurrent.futures import ThreadPoolExecutor

from aucwatch.dashboard.context import query_cache
from aucwatch.pipeline.config import Config


def test_readers_share_one_result_until_the_store_changes():
    of_version, readers = query_cache(), 8
    all_asking, calls = threading.Barrier(readers), []

    def query(conn, config, line):
        calls.append(line)
        time.sleep(0.02)  # lets the other readers ask while this one is at work
        return [line]

    def ask(conn):
        all_asking.wait()
        return of_version("first")(conn, query, Config(), "feed")

    with ThreadPoolExecutor(readers) as pool:
        assert list(pool.map(ask, range(readers))) == [["feed"]] * readers
    assert of_version("first")(None, query, Config(), "ads") == ["ads"]
    assert of_version("second")(None, query, Config(), "feed") == ["feed"]
    assert calls == ["feed", "ads", "feed"]

"""The way in: a source's rows to each day's figures."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import chain, groupby
from typing import Any, NamedTuple

import pyarrow as pa

from ...models.results import DayResults
from ..common.batches import Part
from ..common.threads import in_order, thread_count
from ..config import Config, SourceConfig
from ..spark_session import spark_session
from .engine.census import CENSUS, Census
from .engine.collect import collect_part
from .engine.layout import Group, layouts_of
from .engine.local import LocalRunner, in_bundles
from .engine.measure import Job, measure
from .engine.plan import RANGE_ROWS, range_rows
from .engine.slabs import slabs
from .engine.spool import default_folder

Progress = Callable[[str, float], None]

# A thread measures a group alone if it fits that thread's share of memory and of the rows. This saves the
# waits between stages.
SMALL_GROUP_ROWS = 1_000_000
# Below this a group is mostly Python, and threads would only queue for the interpreter.
_TINY_GROUP_ROWS = 20_000


class LogResults(NamedTuple):
    days: list[DayResults]
    tallies: Counter[Any]  # those of the batches, added up


def results_from_logs(
    parts: Sequence[Part],
    config: Config,
    source: SourceConfig,
    *,
    progress: Progress | None = None,
) -> LogResults:
    engine = _on_spark if source.engine == "spark" else _on_threads
    census, by_group = engine(parts, config, source, progress or (lambda _stage, _done: None))
    days = {
        day: DayResults(day, rows, census.hours[day].tolist() if day in census.hours else None)
        for day, rows in sorted(census.rows.items())
    }
    for figures in by_group:
        for name in ("offline", "slices", "pairs", "curves", "online", "problems", "failed"):
            getattr(days[figures.day], name).extend(getattr(figures, name))
    return LogResults(list(days.values()), census.tallies)


def _on_threads(
    parts: Sequence[Part], config: Config, source: SourceConfig, report: Progress
) -> tuple[Census, list[DayResults]]:
    layouts, threads = layouts_of(config, source), thread_count()
    spill_folder = config.folder / config.spill_dir if config.spill_dir else default_folder()

    def numbered() -> Iterator[tuple[int, Part]]:
        for index, part in enumerate(parts):
            report("reading", index / len(parts) / 2)
            yield index, part

    with slabs, LocalRunner(threads, spill_folder) as reader:
        notes, collected = reader.run(partial(collect_part, layouts), numbered())
        slabs.close_slabs()
        pa.default_memory_pool().release_unused()  # the readers' buffers, which no later stage can use
        job = Job(source, config.gauc_weights, layouts, notes.get(CENSUS) or Census())
        sizes = job.census.sizes
        work = {group: list(of_group) for group, of_group in groupby(collected, lambda share: share[0][0])}
        del collected

        def measure_group(own_threads: int, group: Group) -> DayResults:
            with LocalRunner(own_threads, spill_folder) as runner:
                return measure(job, [group], in_bundles(work.pop(group), range_rows(sizes[group])), runner)[0]

        rows = sum(sizes.values())
        most_alone = min(SMALL_GROUP_ROWS * 2 // threads, max(rows // (2 * threads), RANGE_ROWS))
        by_size = sorted(work, key=sizes.__getitem__)
        tiny = [group for group in by_size if sizes[group] <= min(_TINY_GROUP_ROWS, most_alone)]
        large = [group for group in by_size if sizes[group] > most_alone]
        small = by_size[len(tiny) : len(by_size) - len(large)][::-1]  # so that the threads end together
        # The largest come last: their shuffles need the memory that the others leave.
        measured = chain(
            map(partial(measure_group, 1), tiny),
            in_order(partial(measure_group, 1), small, threads),
            map(partial(measure_group, threads), large),
        )
        by_group, done = {}, 0
        for group, figures in zip(tiny + small + large, measured, strict=True):
            by_group[group] = figures
            done += sizes[group]
            report("ranking", (1 + done / rows) / 2)
    return job.census, [by_group[group] for group in sorted(by_group)]


def _on_spark(
    parts: Sequence[Part], config: Config, source: SourceConfig, report: Progress
) -> tuple[Census, list[DayResults]]:
    layouts = layouts_of(config, source)
    with spark_session(config) as spark, ExitStack() as cleanup:
        from .engine.spark import SparkRunner

        runner = SparkRunner(spark, cleanup)
        notes, collected = runner.collect(layouts, parts)
        job = Job(source, config.gauc_weights, layouts, notes.get(CENSUS) or Census())
        report("ranking", 0.5)
        return job.census, measure(job, sorted(job.census.sizes), collected, runner)

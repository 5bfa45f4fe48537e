"""Each day's results from logged rows."""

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
from ..config import Config, OfflineSource, SourceConfig
from ..spark_session import spark_session
from .engine.buffer_pool import BufferPool
from .engine.collect import collect_part
from .engine.input_stats import INPUT_STATS, InputStats
from .engine.layout import Group, layouts_of
from .engine.limits import EngineLimits
from .engine.local import LocalRunner, in_bundles
from .engine.spill import default_folder
from .engine.stages import CollectedInput, TaskSums, run_stages
from .task_results import task_results

Progress = Callable[[str, float], None]  # told "reading" or "ranking", and the share of all work that is done


class LogResults(NamedTuple):
    days: list[DayResults]
    tallies: Counter[Any]  # those of the batches, added up


def results_from_logs(
    parts: Sequence[Part],
    config: Config,
    source: SourceConfig,
    *,
    progress: Progress | None = None,
    limits: EngineLimits | None = None,
) -> LogResults:
    run = _on_spark if source.engine == "spark" else _on_threads
    stats, by_task = run(
        parts, config, source, limits or EngineLimits(), progress or (lambda _stage, _done: None)
    )
    days = {
        day: DayResults(day, rows, stats.hours[day].tolist() if day in stats.hours else None)
        for day, rows in sorted(stats.rows.items())
    }
    for results in by_task:
        for name in ("offline", "slices", "pairs", "curves", "online", "problems", "failed"):
            getattr(days[results.day], name).extend(getattr(results, name))
    return LogResults(list(days.values()), stats.tallies)


def _on_threads(
    parts: Sequence[Part], config: Config, source: SourceConfig, limits: EngineLimits, progress: Progress
) -> tuple[InputStats, list[DayResults]]:
    layouts, threads = layouts_of(config, source), thread_count()
    spill_folder = config.folder / config.spill_dir if config.spill_dir else default_folder()

    def numbered_parts() -> Iterator[tuple[int, Part]]:
        for index, part in enumerate(parts):
            progress("reading", index / len(parts) / 2)
            yield index, part

    with BufferPool(limits) as pool, LocalRunner(threads, pool, spill_folder) as reader:
        subtotals, records = reader.run(partial(collect_part, layouts, pool), numbered_parts())
        pool.start_new_buffers()
        pa.default_memory_pool().release_unused()  # the readers' buffers, which no later stage can use
        stats = subtotals.get(INPUT_STATS) or InputStats()
        collected = CollectedInput(source, config.gauc_weights, layouts, stats, limits)
        work = {group: list(shares) for group, shares in groupby(records, lambda share: share[0][0])}
        del records  # so that each group's memory comes free as it is taken from `work`

        def compute(own_threads: int, group: Group) -> list[DayResults]:
            bundle_rows = min(limits.rows_per_range(stats.sizes[group]), limits.bundle_rows)
            with LocalRunner(own_threads, pool, spill_folder) as runner:
                return _results(
                    run_stages(collected, [group], in_bundles(work.pop(group), bundle_rows), runner), source
                )

        tiny, small, large = _by_size(stats.sizes, threads, limits)
        # The largest come last: their shuffles need the memory that the others leave.
        computed = chain(
            map(partial(compute, 1), tiny),
            in_order(partial(compute, 1), small, threads),
            map(partial(compute, threads), large),
        )
        by_group, done, rows = {}, 0, sum(stats.sizes.values())
        for group, results in zip(tiny + small + large, computed, strict=True):
            by_group[group] = results
            done += stats.sizes[group]
            progress("ranking", (1 + done / rows) / 2)
    return stats, [results for group in sorted(by_group) for results in by_group[group]]


def _by_size(
    sizes: dict[Group, int], threads: int, limits: EngineLimits
) -> tuple[list[Group], list[Group], list[Group]]:
    """Tiny groups run in turn, small ones side by side with a thread each, and large ones on all threads.

    A thread that has a group to itself never waits for the others between stages. That pays if the group
    fits the thread's share of memory, and is at most half of its share of the work.
    """
    half_share = sum(sizes.values()) // (2 * threads)
    most_alone = min(limits.parallel_group_rows // threads, max(half_share, limits.range_rows))
    ascending = sorted(sorted(sizes), key=sizes.__getitem__)
    tiny = [group for group in ascending if sizes[group] <= min(limits.tiny_group_rows, most_alone)]
    large = [group for group in ascending if sizes[group] > most_alone]
    small = ascending[len(tiny) : len(ascending) - len(large)]
    return tiny, small[::-1], large  # longest first, so that the threads end together


def _on_spark(
    parts: Sequence[Part], config: Config, source: SourceConfig, limits: EngineLimits, progress: Progress
) -> tuple[InputStats, list[DayResults]]:
    layouts = layouts_of(config, source)
    with spark_session(config) as spark, ExitStack() as cleanup:
        from .engine.spark import SparkRunner  # pyspark is an optional extra

        runner = SparkRunner(spark, cleanup)
        subtotals, work = runner.collect(layouts, parts)
        stats = subtotals.get(INPUT_STATS) or InputStats()
        progress("ranking", 0.5)
        collected = CollectedInput(source, config.gauc_weights, layouts, stats, limits)
        return stats, _results(run_stages(collected, sorted(stats.sizes), work, runner), source)


def _results(tasks: list[TaskSums], source: SourceConfig) -> list[DayResults]:
    return [task_results(sums, served=isinstance(source, OfflineSource)) for sums in tasks]

"""The way in: a source's rows to each day's figures."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

from ...models.figures import DayFigures
from ..batches import Part
from ..config import Config, SourceConfig
from .census import Census
from .collect import collect_part
from .layout import Group, layouts_of
from .local import LocalRunner, Work, in_bundles, in_order, thread_count
from .measure import Job, measure
from .plan import RANGE_ROWS, partition_rows

Progress = Callable[[str, float], None]

# Memory for the records of all groups, and for each of the two shuffles of the group at hand.
COLLECTED_BYTES = 600 << 20
SHUFFLE_BYTES = 500 << 20
# Up to this size a thread measures a group alone; a larger group is shared between all threads.
SMALL_GROUP_ROWS = 1 << 20


def summarise(
    parts: Sequence[Part], config: Config, source: SourceConfig, *, progress: Progress | None = None
) -> list[DayFigures]:
    report = progress or (lambda _stage, _done: None)
    layouts, threads = layouts_of(config, source), thread_count()
    spill_folder = config.folder / config.spill_dir if config.spill_dir else Path(tempfile.gettempdir())

    def numbered() -> Iterator[tuple[int, Part]]:
        for index, part in enumerate(parts):
            report("reading", index / len(parts))
            yield index, part

    with LocalRunner(threads, COLLECTED_BYTES, spill_folder) as reader:
        notes, collected = reader.run(partial(collect_part, layouts), numbered())
        job = Job(source, config.gauc_weights, layouts, notes.get(Census) or Census())
        sizes = job.census.sizes
        work: defaultdict[Group, Work] = defaultdict(list)
        for key, pieces in collected:
            work[key[0]].append((key, pieces))  # pyright: ignore[reportIndexIssue]
        del collected

        def measure_group(threads: int, group: Group) -> DayFigures:
            with LocalRunner(threads, SHUFFLE_BYTES, spill_folder) as runner:
                return measure(
                    job,
                    [group],
                    in_bundles(work.pop(group), partition_rows(sizes[group], RANGE_ROWS)),
                    runner,
                )[0]

        # Small groups go first, which frees their share of memory for the large ones.
        small = [group for group in work if sizes[group] <= SMALL_GROUP_ROWS]
        large = [group for group in work if sizes[group] > SMALL_GROUP_ROWS]
        measured = chain(
            in_order(partial(measure_group, 1), small, threads), map(partial(measure_group, threads), large)
        )
        by_group, done, rows = [], 0, sum(sizes.values())
        for group, figures in zip(small + large, measured, strict=True):
            by_group.append(figures)
            done += sizes[group]
            report("ranking", done / rows)
    return by_day(job.census, by_group)


def by_day(census: Census, by_group: Iterable[DayFigures]) -> list[DayFigures]:
    days = {
        day: DayFigures(day, rows, census.hours[day].tolist() if day in census.hours else None)
        for day, rows in sorted(census.rows.items())
    }
    for figures in by_group:
        for name in ("offline", "slices", "pairs", "curves", "online", "problems"):
            getattr(days[figures.day], name).extend(getattr(figures, name))
    return list(days.values())

"""The sizes in which the engine works. They change its speed and memory, and results only by rounding."""

from dataclasses import dataclass

# The pieces of a shuffle number ranges times shards, so beyond this many of either, they grow instead.
_MANY_PARTITIONS = 320
_MOST_PARTITION_ROWS = 1 << 22  # what one thread or Spark task can hold


@dataclass(frozen=True)
class EngineLimits:
    memory_bytes: int = 1248 << 20  # for records between stages, so that a run fits 2 GB; the rest spill
    buffer_bytes: int = 32 << 20  # the unit in which that memory is lent and reused
    own_buffer_bytes: int = 1 << 16  # a batch's records of one group get their own buffer from this size
    range_rows: int = 1 << 18  # sorted within the processor's cache
    shard_rows: int = 100_000  # their users' sums fit in the cache too
    bundle_rows: int = 1 << 20  # the most that a stage joins into one array, where it has the choice
    # Threads that each work on a group of their own hold at most this many rows between them.
    parallel_group_rows: int = 2_000_000
    tiny_group_rows: int = 20_000  # such a group is mostly Python, so threads would only queue for the GIL

    def rows_per_range(self, rows: int) -> int:
        return _partition_size(rows, self.range_rows)

    def rows_per_shard(self, rows: int) -> int:
        return _partition_size(rows, self.shard_rows)


def _partition_size(rows: int, best: int) -> int:
    return min(max(best, rows // _MANY_PARTITIONS), _MOST_PARTITION_ROWS)

"""Sorts and sums a day of scored rows in bounded memory, on threads or on Spark.

Five stages run in turn: `collect`, `task_profile`, `split`, `rank` and `user_sums`. `stages.py` chains them.

group     the rows of one day, business line and model, which are ranked together
segment   a set of a group's rows that gets metrics: all of them, a slice value's, or a pair's common rows
slicing   a way of giving each row at most one segment, such as by platform
range     the rows between two scores, few enough to be sorted in the processor's cache
shard     the rows of some of the users
"""

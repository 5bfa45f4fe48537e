"""Sums a day of scored rows in bounded memory, on threads or on Spark. `stages.py` chains the stages.

group     the rows of one day, business line and model, which are ranked together
cohort    groups that go through the stages together: a large one alone, or many small ones
shard     the rows of some of a cohort's users
event     a row with a label of 1 or an amount. These are few, and come first in their shard.
slicing   a way of giving each row a segment: 0 is by group, and each further one by group and slice value
segment   a set of rows that gets metrics
slot      a dense number for a user, or a request, in one segment of a shard
ranking   one score column in one slicing. Only its positives are sorted; all rows are looked up among them.
window    the rankings, or the range of one's scores, whose sorted positives fit in memory together
"""

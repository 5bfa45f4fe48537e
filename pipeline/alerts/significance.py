"""How many standard errors make evidence of each grade.

These judge days that a rule has already picked out. To find a shift among all days takes more: see
`parameters.DETECTION_Z`.
"""

WEAK_Z = 1.5  # enough to wait another day for more
SIGNIFICANT_Z = 2.0  # the usual 5% level: the sign can be believed
STRONG_Z = 3.0  # enough to decide an alert's kind, or to name a cause
DECISIVE_Z = 4.0  # enough to dismiss an alert, which is the costlier mistake

"""How much input is accepted. Each limit is far above real use, so passing one means a wrong mapping."""

MAX_GROUPS_PER_DAY = 10_000  # pairs of business line and model, in one source
MAX_SLICE_VALUES = 1000
MAX_NAME_LENGTH = 190  # what the store's key columns hold
MAX_SPELLINGS = 200_000  # distinct names in a batch before `rename` has merged them
MAX_REPORT_ROWS = 2_000_000  # reports and AUC tables are held in memory; logs are streamed
MAX_REPORT_BYTES = 200 << 20  # of one file, unpacked
MAX_LINE_BYTES = 64 << 20
MAX_JOINED_EVENTS = 60_000_000  # held at once: a day's own, and the later ones that it may take

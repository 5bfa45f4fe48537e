"""Does a better offline metric bring a better online rate? Nothing here reads or writes the store.

`analysis` runs the steps: `lifts` measures each experiment, `verdicts` judges across experiments, `daily`
judges across one model's days, and `forecasts` predicts a candidate's lift.
"""

"""The drawing of each experiment, under its name. `eigenalign.report.paper` says what it holds."""

"""The version of the harness's behaviour, which no plugin's fingerprint covers."""

RESULTS_VERSION = 5
"""Part of every key. Raise it whenever a change to the harness changes a cell's numbers, then run `make pin`."""

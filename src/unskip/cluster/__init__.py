"""Trials on a dask.distributed cluster. Only `--scheduler` imports this package."""

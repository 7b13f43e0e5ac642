"""Parallel execution in threads, processes or a Dask cluster."""

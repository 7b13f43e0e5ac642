"""The public functions that combine several packages, one module per command group."""

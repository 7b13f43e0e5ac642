"""Loading, cleaning and downloading parallel corpora."""

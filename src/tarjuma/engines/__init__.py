"""Translation engines: segments in, scored hypotheses out."""

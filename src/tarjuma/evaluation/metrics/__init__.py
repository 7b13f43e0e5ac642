"""Translation and alignment metrics."""

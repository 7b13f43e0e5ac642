"""IBM Models 1 to 4, the HMM alignment model and symmetrization."""

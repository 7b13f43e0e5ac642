"""Optional feature functions of the log-linear model."""

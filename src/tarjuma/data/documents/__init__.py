"""Documents as text units with inline codes."""

"""Each command with its Python and HTTP equivalents, on a small input and on a large one."""

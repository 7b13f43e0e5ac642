"""Container formats shared by corpus readers and document filters."""

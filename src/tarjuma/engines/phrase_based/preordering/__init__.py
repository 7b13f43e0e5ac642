"""Source-side pre-ordering into the target word order."""

"""Word segmentation of text with omitted or inserted spaces."""

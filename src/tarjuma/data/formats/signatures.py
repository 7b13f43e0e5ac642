"""Patterns that recognize a text format from the start of a file."""

import json
import re

SAMPLE_BYTES = 1 << 14
PO_START = re.compile(r'(?:\s*+#.*+)*+\s*+(?:msgid|msgctxt)\s++"')
JSON_START = re.compile(r'\s*+(?:\[\s*+)?\{\s*+"[^"\n]*+"\s*+:')


def decode_sample(sample: bytes) -> str:
    """Return `sample`, the start of a UTF-8, -16 or -32 file, with invalid bytes replaced."""
    return sample.decode(json.detect_encoding(sample), "replace")

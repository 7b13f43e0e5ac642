import os
import subprocess
import sys

import pytest
import regex

from tarjuma.runtime.jit import decorators
from tarjuma.runtime.storage.pattern_cache import compile_cached_pattern

SCRIPT = """
from tarjuma.linguistics.syntax.analysis import analyze_syntax, chunker_compilation, parse_lines
from tarjuma.text.encoded_text import encode_lines
from tarjuma.text.language import get_language
chunker_compilation.start()
analyze_syntax(encode_lines(["The office opens."], get_language("en")))
print(len(parse_lines.stats.cache_hits), len(parse_lines.stats.cache_misses))
"""


@pytest.mark.skipif((os.process_cpu_count() or 1) < 2, reason="needs two cores")
def test_kernel_is_loaded_from_what_the_background_process_compiled(tmp_path):
    environment = os.environ | {"TARJUMA_CACHE": str(tmp_path)}
    result = subprocess.run(
        [sys.executable, "-c", SCRIPT], env=environment, capture_output=True, text=True
    )
    assert result.stdout == "1 0\n", result.stderr


def test_decoder_warm_up_uses_the_signature_of_a_real_batch(trained):
    from tarjuma.smt.decoder.precompilation import decode_one_token, decode_sentences

    trained("en", "pa").translate("The office opens.")
    signatures = list(decode_sentences.signatures)
    decode_one_token()
    assert decode_sentences.signatures == signatures


def test_cached_pattern_is_not_compiled_again(tmp_path, monkeypatch):
    monkeypatch.setattr(decorators, "get_cache_directory", lambda: tmp_path)
    compile_cached_pattern(r"\p{L}+ \d", regex.VERBOSE)
    assert compile_cached_pattern(r"\p{L}+ \d").findall("چائے 1 tea2") == ["چائے 1"]
    monkeypatch.delattr(regex, "compile")
    assert compile_cached_pattern(r"\p{L}+ \d", regex.VERBOSE).findall("چائے 1 tea2") == ["tea2"]

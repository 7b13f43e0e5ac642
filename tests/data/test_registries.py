import subprocess
import sys

SCRIPT = """
import sys
import tarjuma.data.corpus.loader, tarjuma.data.corpus.glossary_reader
import tarjuma.data.documents.registry
print(*sorted({"lxml", "markdown_it", "openpyxl", "polib"} & sys.modules.keys()))
"""


def test_format_libraries_are_not_imported_until_used():
    process = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert process.stdout == "\n", process.stderr

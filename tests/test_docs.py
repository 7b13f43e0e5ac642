"""Checks the manual: the results of its examples, its links, and its coverage of the options.

A `console` block has one-line commands after `$ `, each followed by its expected standard output,
in which `...` matches any text. A `python` block asserts its own results. The blocks of one page
run in order, in one directory.
"""

import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest
from markdown_it import MarkdownIt

from tarjuma.cli.registry import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
CHANGELOG = ROOT / "CHANGELOG.md"

needs_bash = pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")


def parse_page(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def list_code_blocks(page, languages=("console", "python")):
    """Return the (language, code) of each fenced block of `page` that is in one of `languages`."""
    fences = (token for token in parse_page(page) if token.type == "fence")
    return [(fence.info, fence.content) for fence in fences if fence.info in languages]


def parse_console_block(code):
    """Return the (command, expected output) pairs of a `console` block."""
    preamble, *entries = re.split(r"^\$ ", code, flags=re.MULTILINE)
    assert not preamble, f"A console block must start with '$ ':\n{code}"
    return [tuple(entry.split("\n", 1)) for entry in entries]


def run_program(arguments, directory):
    """Return the standard output of `arguments`, which must exit with status 0."""
    search_path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    process = subprocess.run(
        arguments,
        cwd=directory,
        env=os.environ | {"PATH": search_path},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
    )
    assert process.returncode == 0, f"{arguments[-1]}\n{process.stderr}"
    return process.stdout


def check_console_block(code, directory):
    for command, expected in parse_console_block(code):
        actual = run_program(["bash", "-eo", "pipefail", "-c", command], directory)
        is_match = doctest.OutputChecker().check_output(expected, actual, doctest.ELLIPSIS)
        assert is_match, f"$ {command}\nExpected:\n{expected}\nActual:\n{actual}"


@needs_bash
@pytest.mark.parametrize("page", list(filter(list_code_blocks, PAGES)), ids=lambda page: page.name)
def test_examples_give_documented_results(page, tmp_path, monkeypatch):
    monkeypatch.setenv("TARJUMA_DATA", str(tmp_path / ".data"))  # no corrections from other tests
    for language, code in list_code_blocks(page):
        if language == "console":
            check_console_block(code, tmp_path)
        else:
            run_program([sys.executable, "-c", code], tmp_path)


@needs_bash
@pytest.mark.parametrize(
    "code", ["$ true\ntea\n", "$ echo milk\ntea\n", "$ echo tea\n", "$ echo tea; false\ntea\n"]
)
def test_console_block_with_wrong_result_fails(code, tmp_path):
    with pytest.raises(AssertionError):
        check_console_block(code, tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_example_states_a_result(page):
    for _, code in list_code_blocks(page, ["python"]):
        assert re.search(r"^assert ", code, re.MULTILINE), code
    for _, code in list_code_blocks(page, ["console"]):
        outputs = [expected for _, expected in parse_console_block(code)]
        assert outputs[-1], code
        assert all(re.search(r"\w", output) for output in outputs if output), code
    # `sh` blocks are not run, so they may have only the commands that need a server.
    for _, code in list_code_blocks(page, ["sh"]):
        assert not re.search(r"(^|\| )tarjuma (?!serve|.*--scheduler)", code, re.MULTILINE), code


def list_anchors(page):
    """Return the anchors that GitHub generates for the headings of `page`."""
    tokens = parse_page(page)
    headings = [
        tokens[index + 1].content
        for index, token in enumerate(tokens)
        if token.type == "heading_open"
    ]
    return [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]


def iter_internal_links(page):
    """Yield the (path, anchor) of each link and image in `page` that has no URL scheme."""
    html = MarkdownIt().enable("table").render(page.read_text("utf-8"))
    for url in re.findall(r'<(?:a href|img src)="([^":]*)"', html):
        relative_path, _, anchor = url.partition("#")
        yield (page.parent / relative_path).resolve() if relative_path else page, anchor


@pytest.mark.parametrize("page", [*PAGES, CHANGELOG], ids=lambda page: page.name)
def test_internal_links_resolve(page):
    broken_links = [
        f"{path}#{anchor}"
        for path, anchor in set(iter_internal_links(page))
        if not path.is_file() or (anchor and anchor not in list_anchors(path))
    ]
    assert broken_links == []


def test_readme_links_to_every_page():
    readme, *other_pages = PAGES
    linked_paths = {path for path, _ in iter_internal_links(readme)}
    assert [page.name for page in other_pages if page.resolve() not in linked_paths] == []


def iter_option_names(command):
    for child in getattr(command, "commands", {}).values():
        yield from iter_option_names(child)
        yield from (option.opts[0] for option in child.params if isinstance(option, click.Option))


def test_every_option_is_documented():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    documented_names = set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", text))
    assert set(iter_option_names(app)) - documented_names == set()

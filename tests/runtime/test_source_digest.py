from tarjuma.linguistics.lexicon.table import list_source_files
from tarjuma.runtime.jit import decorators
from tarjuma.runtime.source_digest import PACKAGE_DIRECTORY, compute_source_digest
from tarjuma.text.language import find_data_file, get_language


def test_digest_changes_with_a_module_in_a_subpackage(tmp_path):
    module = tmp_path / "smt/decoder/stacks.py"
    module.parent.mkdir(parents=True)
    module.write_text("BEAM_SIZE = 1")
    before = compute_source_digest(tmp_path)
    assert compute_source_digest(tmp_path) == before
    module.write_text("BEAM_SIZE = 2")
    assert compute_source_digest(tmp_path) != before


def test_cache_directory_is_keyed_by_the_whole_package(tmp_path, monkeypatch):
    assert PACKAGE_DIRECTORY.name == "tarjuma"
    monkeypatch.setenv("TARJUMA_CACHE", str(tmp_path))
    before = decorators.get_cache_directory.__wrapped__()
    monkeypatch.setattr(decorators, "compute_source_digest", lambda: "edited")
    assert decorators.get_cache_directory.__wrapped__() != before


def test_lexicon_cache_is_keyed_by_the_rules_of_both_languages():
    source, target = get_language("ur"), get_language("pnb")
    expected = {
        find_data_file(side, name)
        for side in (source, target)
        for name in ("transliteration.toml", "morphology.toml", "paradigms.toml", "language.toml")
    }
    assert expected - {None} <= {*list_source_files(source, target)}

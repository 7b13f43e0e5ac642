import pytest

import tarjuma


@pytest.fixture
def translate_file(trained, tmp_path):
    """translate_file(name, content) returns the translation, and sets `.report` and `.output`."""

    def translate(name, content, source="en", target="pa"):
        path, output = tmp_path / name, tmp_path / f"out-{name}"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        translate.report = tarjuma.translate_document(path, trained(source, target), output=output)
        translate.output = output
        return output.read_bytes().decode()

    return translate


@pytest.fixture
def translate_en_pa(trained):
    return trained("en", "pa").translate

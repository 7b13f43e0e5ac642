"""The limits on untrusted XML and zip files."""

import io
import zipfile

import pytest

from tarjuma import TarjumaError
from tarjuma.data.formats.archives import open_zip, read_member
from tarjuma.data.formats.xml import get_local_name, parse_xml, stream_xml

READERS = [parse_xml, lambda data, name: next(stream_xml([data], name, ["a"]))]


@pytest.mark.parametrize("read", READERS)
def test_entities_are_rejected_and_external_dtd_is_not_read(read, tmp_path):
    (dtd := tmp_path / "a.dtd").write_text('<!ENTITY e "text"> <!not a DTD')
    for doctype in ['[<!ENTITY e "text">]', f'[<!ENTITY e SYSTEM "{dtd.as_uri()}">]', 'SYSTEM "a"']:
        with pytest.raises(TarjumaError, match=r"x\.tmx.*[Ee]ntit"):
            read(f"<!DOCTYPE a {doctype}><a>&e;</a>".encode(), "x.tmx")
    root = read(f'<!DOCTYPE a SYSTEM "{dtd.as_uri()}"><a xmlns="n">&lt;</a>'.encode(), "x")
    assert (get_local_name(root), root.text) == ("a", "<")
    with pytest.raises(TarjumaError, match="x, line 2: not well-formed"):
        read(b"<a>\n<b></a>", "x")


def create_zip(size):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a", bytes(size))
    return data


def test_zip_over_ratio_or_size_limit_is_rejected():
    with open_zip(create_zip(1000), "x") as archive:
        assert read_member(archive, archive.getinfo("a")) == bytes(1000)
    for data, limit, message in [
        (create_zip(33 << 20), 1 << 30, "200 times"),
        (create_zip(2 << 20), 1 << 20, "more than 1 MB"),
        (io.BytesIO(b"text"), 1, "damaged"),
    ]:
        with pytest.raises(TarjumaError, match=message), open_zip(data, "x", limit):
            pass

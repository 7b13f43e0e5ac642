import pytest

from tarjuma.runtime import files
from tarjuma.runtime.atomic_writes import write_atomically


def test_failed_write_leaves_only_previous_file(tmp_path):
    (tmp_path / "model").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), write_atomically(tmp_path / "model") as stream:
        stream.write(b"half")
        raise KeyboardInterrupt
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_blocks_end_at_line_ends(tmp_path, monkeypatch, encoding):
    monkeypatch.setattr(files, "_BLOCK_BYTES", 7)
    text = "ਪਾਣੀ ਠੰਢਾ\r\n\na\nਚਾਹ"
    (tmp_path / "text").write_bytes(text.encode(encoding))
    *blocks, last_block = files.read_blocks(tmp_path / "text")
    assert "".join([*blocks, last_block]) == text
    assert blocks and all(block.endswith("\n") for block in blocks)

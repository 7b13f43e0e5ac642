import pytest

from tarjuma import TarjumaError
from tarjuma.runtime.optional_dependencies import import_optional_module


def test_missing_extra_error_gives_install_command():
    with pytest.raises(TarjumaError, match=r'pip install "tarjuma\[office\]"'):
        import_optional_module("no_such_module", "office", "Reading a.xlsx")

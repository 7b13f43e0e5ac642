"""The package's public names, which are imported lazily."""

import subprocess
import sys

import tarjuma


def test_importing_and_listing_package_loads_no_library_code():
    script = (
        "import sys, tarjuma; assert 'train' in dir(tarjuma); "
        "print(*{'numpy', 'numba', 'tarjuma.api'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []


def test_every_public_name_resolves_to_its_definition():
    assert {"train", "Translator", "TarjumaError"} <= set(tarjuma.__all__)
    assert [getattr(tarjuma, name).__name__ for name in tarjuma.__all__] == tarjuma.__all__

import tarfile
from functools import cache

import pytest
from click.testing import CliRunner
from hypothesis import settings

from harweb.cli import main
from tests import needs

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def dataset(tmp_path_factory):
    """Return a function that gives a public data set's folder, unpacking it if need be."""

    @cache
    def folder(name):
        root = needs.datasets_folder()
        if (root / name).exists():
            return root / name
        if not (root / f"{name}.tar.xz").exists():
            needs.missing(f"{root} does not hold {name}")
        unpacked = tmp_path_factory.mktemp("datasets")
        with tarfile.open(root / f"{name}.tar.xz") as archive:
            archive.extractall(unpacked, filter="data")
        return unpacked / name

    return folder


@pytest.fixture(scope="session")
def harweb():
    """Return a function that runs the harweb command in this process."""
    return lambda *words: CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)

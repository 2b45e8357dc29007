"""What tests need from the machine. A missing piece skips a test, or fails it in CI."""

import importlib
import os
from pathlib import Path

import pytest

from harweb.bench.processes import find_program


def missing(reason):
    if os.environ.get("CI") == "true":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def program(name):
    return find_program(name) or missing(f"{name} is not installed")


def datasets_folder():
    folder = os.environ.get("HARWEB_DATASETS")
    if not folder:
        # Even in CI: no data set comes with a clone. Once a folder is named, all must be in it.
        pytest.skip("HARWEB_DATASETS is not set")
    if not Path(folder).is_dir():
        missing("HARWEB_DATASETS does not name a folder of recordings")
    return Path(folder).resolve()


def module(name):
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError:
        return missing(f"{name} is not installed")

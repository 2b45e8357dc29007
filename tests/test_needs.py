import pytest

from tests import needs


@pytest.mark.parametrize(("folder", "outcome"), [("", pytest.skip), ("nowhere", pytest.fail)])
def test_ci_skips_recordings_only_if_no_folder_is_named(monkeypatch, folder, outcome):
    monkeypatch.setenv("CI", "true")
    monkeypatch.setenv("HARWEB_DATASETS", folder)

    with pytest.raises((pytest.skip.Exception, pytest.fail.Exception)) as raised:
        needs.datasets_folder()

    assert raised.type is outcome.Exception

"""harweb datasets, against a server on this machine only."""

import io
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from pipeline import datasets


def zipped(members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


@pytest.fixture
def fetch(harweb, tmp_path, monkeypatch):
    """Return a function that serves bytes as hapt.zip, and downloads them into ``data``."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (served := tmp_path / "served").mkdir()
    handler = partial(SimpleHTTPRequestHandler, directory=served)
    monkeypatch.setattr(SimpleHTTPRequestHandler, "log_message", lambda *_: None)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=[0.01]).start()

        def run(content):
            if content:
                (served / "hapt.zip").write_bytes(content)
            mirror = f"http://127.0.0.1:{server.server_port}"
            return harweb("datasets", "hapt", "--mirror", mirror, "--to", tmp_path / "data")

        yield run
        server.shutdown()


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def test_every_set_is_listed_with_its_terms(harweb):
    listed = harweb("datasets").stdout

    assert listed.count("Terms:") == len(datasets.DATASETS)
    assert "harweb datasets older-people" in listed


def test_a_set_is_unpacked_once_with_the_zip_inside_it(fetch, tmp_path):
    first = fetch(zipped({"README": "x", "set.zip": zipped({"Raw/acc.txt": "1 2 3"})}))
    second = fetch(zipped({"other": "x"}))

    assert (first.exit_code, second.exit_code) == (0, 0)
    assert "non-commercial" in first.stderr
    assert files_in(tmp_path / "data") == ["hapt/README", "hapt/Raw/acc.txt"]


def test_an_archive_cannot_write_outside_its_folder(fetch, tmp_path):
    fetch(zipped({"../../../outside": "x"}))

    assert files_in(tmp_path) == ["data/hapt/outside", "served/hapt.zip"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "answered 404"),
        (b"<html>Moved</html>", "not a sound zip"),
        (bytes(3000), "larger than"),
        (zipped({"set.zip": zipped({"big": bytes(20_000)})}), "unpacks to over"),
    ],
    ids=["absent", "a page", "too large", "unpacks too large"],
)
def test_a_failed_download_leaves_nothing(fetch, tmp_path, monkeypatch, content, message):
    monkeypatch.setattr(datasets, "MAX_DOWNLOAD_BYTES", 2000)
    monkeypatch.setattr(datasets, "MAX_UNPACKED_BYTES", 10_000)

    result = fetch(content)

    assert result.exit_code == 2
    assert message in result.stderr
    assert list((tmp_path / "data").iterdir()) == []


def test_a_set_without_a_stable_address_says_where_to_find_it(harweb):
    result = harweb("datasets", "sisfall")

    assert result.exit_code == 2
    assert "by hand from https://" in result.stderr

"""The public data sets that harweb reads: who made them, on what terms, and how to fetch them."""

import shlex
import tempfile
import zipfile
import zlib
from pathlib import Path
from typing import NamedTuple

import httpx

from pipeline.errors import InputError
from pipeline.recogniser import Progress

MAX_DOWNLOAD_BYTES = 2**30
MAX_UNPACKED_BYTES = 4 * 2**30
MAX_FILES = 50_000
UCI = "https://archive.ics.uci.edu/static/public"


class Dataset(NamedTuple):
    what: str
    format: str
    makers: str
    terms: str
    source: str
    """The address of a zip file, or else of a page from which to fetch the set by hand."""

    @property
    def downloadable(self) -> bool:
        return self.source.endswith(".zip")


DATASETS = {
    "older-people": Dataset(
        "14 people aged 66-86 wearing a batteryless RFID tag, in two rooms",
        "older-people",
        "Shinmoto Torres, Ranasinghe and others",
        "cite the makers",
        f"{UCI}/427/activity+recognition+with+healthy+older+people+using+a+batteryless"
        "+wearable+sensor.zip",
    ),
    "hapt": Dataset(
        "30 people with a phone at the waist: activities and postural transitions",
        "hapt",
        "Reyes-Ortiz, Oneto, Sama, Parra and Anguita",
        "non-commercial, by its README; cite the makers",
        f"{UCI}/341/smartphone+based+recognition+of+human+activities+and+postural+transitions.zip",
    ),
    "uci-har": Dataset(
        "The same 30 people, as windows and features",
        "uci-har",
        "Anguita, Ghio, Oneto, Parra and Reyes-Ortiz",
        "see its README, and treat it as non-commercial; cite the makers",
        f"{UCI}/240/human+activity+recognition+using+smartphones.zip",
    ),
    "opportunity": Dataset(
        "Morning routines with many body-worn sensors",
        "opportunity",
        "Roggen and others",
        "see its README; cite the makers",
        f"{UCI}/226/opportunity+activity+recognition.zip",
    ),
    "sisfall": Dataset(
        "Acted falls and daily activities, with a sensor at the waist",
        "sisfall",
        "Sucerquia, Lopez and Vargas-Bonilla",
        "none stated",
        "https://github.com/adhi0987/Clustering-Algorithm-Trail",
    ),
    "fallalld": Dataset(
        "Acted falls and daily activities, at the waist, neck and wrist",
        "imu-csv, once converted",
        "Saleh and Le Bouquin Jeannes",
        "none stated",
        "https://github.com/Assistive-Technology-Create-Team/plumshum.github.io",
    ),
    "smartfallmm": Dataset(
        "Acted falls, and daily activities of young and older people, at the waist and wrist",
        "imu-csv, once converted",
        "Ngu's group",
        "none stated",
        "https://github.com/txst-cs-smartfall/SmartFallMM-Dataset",
    ),
    "weda-fall": Dataset(
        "Acted falls, and daily activities of young and older people, at the wrist",
        "imu-csv, once converted",
        "Marques",
        "none stated",
        "https://github.com/joaojtmarques/WEDA-FALL",
    ),
    "radhar": Dataset(
        "mmWave point clouds of five activities",
        "radhar",
        "Singh, Sandha, Garcia and Srivastava",
        "BSD-3-Clause",
        "https://github.com/nesl/RadHAR",
    ),
    "point-cloud-falls": Dataset(
        "mmWave point clouds of acted falls by three people",
        "points-csv",
        "S. A. Ali",
        "none stated",
        "https://github.com/sareebali/mmwave-radar-fall-detection",
    ),
    "radar-exercises": Dataset(
        "UWB and FMCW radar recordings of five exercises",
        "uwb-npy, fmcw-npy",
        "Marrone and Rault",
        "none stated",
        "https://github.com/Alberto0235/The-smart-physiotherapist",
    ),
    "pmu-sags": Dataset(
        "Real grid events, as PMUs measured them",
        "power-csv",
        "Swenson, Vrettos, Mueller and Gehbauer",
        "a variant of BSD-3-Clause",
        "https://github.com/LBNL-ETA/pmu_event_library",
    ),
}


def missing(path: Path, format: str) -> InputError:
    """Say that ``path`` is not there and, if it may be a public set, where to get that."""
    for name, dataset in DATASETS.items():
        if format in dataset.format.split(", "):
            how = f"download it from {dataset.source}"
            if dataset.downloadable:
                above = next((own for own in (path, *path.parents) if own.name == name), path)
                how = f"get it with: harweb datasets {name} --to {shlex.quote(str(above.parent))}"
            return InputError(
                f"{path} does not exist; for the set {name} ({dataset.makers}), {how}"
            )
    return InputError(f"{path} does not exist.")


def fetch(url: str, folder: Path, progress: Progress) -> None:
    """Download a zip and unpack it as ``folder``, which appears whole or not at all."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".fetching-", dir=folder.parent) as scratch:
        archive, unpacked = Path(scratch, "set.zip"), Path(scratch, "set")
        unpacked.mkdir()
        try:
            _download(url, archive, progress)
            progress("Unpacking", 1)
            room = _unzip(archive, unpacked, MAX_UNPACKED_BYTES)
            # The UCI repository wraps a set's own zip in another.
            for inner in list(unpacked.glob("*.zip")):
                room = _unzip(inner, unpacked, room)
                inner.unlink()
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise InputError(f"{url} could not be downloaded: {error}.") from error
        except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
            raise InputError(f"{url} is not a sound zip file: {error}.") from error
        unpacked.rename(folder)


def _download(url: str, path: Path, progress: Progress) -> None:
    with httpx.stream("GET", url, follow_redirects=True, timeout=60) as reply, path.open("wb") as f:
        if not reply.is_success:
            raise InputError(f"{url} answered {reply.status_code} {reply.reason_phrase}.")
        size = int(reply.headers.get("content-length", 0))
        for chunk in reply.iter_bytes():
            f.write(chunk)
            if max(size, f.tell()) > MAX_DOWNLOAD_BYTES:
                raise InputError(f"{url} is larger than {MAX_DOWNLOAD_BYTES // 2**20} MB.")
            progress(f"Downloaded {f.tell() // 2**20} MB", f.tell() / size if size else 0)


def _unzip(path: Path, folder: Path, room: int) -> int:
    """Unpack at most ``room`` bytes, never outside ``folder``, and return the room left."""
    with zipfile.ZipFile(path) as archive:
        members = [m for m in archive.infolist() if not m.filename.startswith("__MACOSX/")]
        room -= sum(member.file_size for member in members)
        if room < 0 or len(members) > MAX_FILES:
            raise InputError(
                f"The download unpacks to over {MAX_UNPACKED_BYTES // 2**20} MB "
                f"or {MAX_FILES:,} files."
            )
        archive.extractall(folder, members)
    return room

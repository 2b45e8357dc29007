"""Where an installation keeps its files."""

import os
import secrets
from pathlib import Path

from platformdirs import user_data_path


def data_dir() -> Path:
    folder = Path(os.environ.get("HARWEB_DATA_DIR") or user_data_path("harweb")).resolve()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def write_private(path: Path, text: str, *, replace: bool) -> None:
    """Write a file that only its owner can read, so that it appears whole or not at all."""
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    draft.touch(mode=0o600)
    draft.write_text(text)
    try:
        draft.replace(path) if replace else path.hardlink_to(draft)
    except FileExistsError:
        pass
    finally:
        draft.unlink(missing_ok=True)


def stored_secret_key(folder: Path) -> str:
    path = folder / "secret-key"
    if not path.exists():
        write_private(path, secrets.token_urlsafe(50), replace=False)
    return path.read_text()

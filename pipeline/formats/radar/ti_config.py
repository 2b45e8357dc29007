"""How a Texas Instruments radar was set up: from a ``.cfg`` file or mmWave Studio's log."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from pipeline.errors import InputError

LIGHT_M_S = 299_792_458
MOST_CONFIG_BYTES = 4 * 2**20
MOST_CHIRPS = 512

# mmWave Studio logs the radar's own registers. These factors give a .cfg command's units.
PROFILE_UNITS = (1, 3.6 / 2**26, 0.01, 0.01, 0.01, 1, 1, 3.6e3 * 900 / 2**26, 1, 1, 1)
MS_PER_TICK = 5e-6


@dataclass
class TiConfig:
    receivers: int = 4
    samples: int = 0
    loops: int = 0
    transmitters: list[int] = field(default_factory=lambda: [1])
    """For each chirp of a loop, a mask of the transmitters that send it."""
    frames: int = 0
    """Zero if the radar ran until it was stopped."""
    frame_s: float = 0
    lanes: int = 2
    real: bool = False
    q_first: bool = False
    chirp_s: float = 0
    wavelength_m: float = 0
    range_bin_m: float = 0


def config_for(capture: Path, named: str) -> tuple[Path, TiConfig] | None:
    """Read the file named; or else the capture's own log or .cfg, or its folder's only .cfg."""
    if named:
        return Path(named), read_config(Path(named))
    stem = re.sub(r"_Raw_\d+$", "", capture.stem)
    own = [capture.with_name(stem + ending) for ending in ("_LogFile.txt", ".cfg")]
    found = [path for path in own if path.is_file()][:1] or sorted(capture.parent.glob("*.cfg"))
    if len(found) > 1:
        raise InputError(
            f"{capture.parent} holds several .cfg files; name one with --format-option config=FILE."
        )
    return (found[0], read_config(found[0])) if found else None


def read_config(path: Path) -> TiConfig:
    if path.stat().st_size > MOST_CONFIG_BYTES:
        raise InputError(f"{path} is too large to be a radar's configuration.")
    config, masks, order = TiConfig(), dict[int, int](), range(0)
    for line, name, words in _commands(path):
        try:
            n = [float(word) for word in words]
            logged = name.endswith("config")
            match name:
                case "channelcfg" | "channelconfig":
                    config.receivers = int(n[1] if logged else n[0]).bit_count()
                case "adccfg" | "adcoutconfig":
                    config.real = n[1] == 0
                case "adcbufcfg":
                    config.q_first = n[-3] == 1
                case "datafmtconfig":
                    config.q_first = n[3] == 1
                case "laneconfig":
                    config.lanes = int(n[0]).bit_count()
                case "profilecfg" | "profileconfig":
                    if logged:
                        n = [a * b for a, b in zip(n, PROFILE_UNITS, strict=False)]
                    _take_profile(config, n)
                case "chirpcfg" | "chirpconfig":
                    masks |= dict.fromkeys(_chirps(n), int(n[7]))
                case "framecfg" | "frameconfig":
                    order = _chirps(n)
                    config.loops, config.frames = map(int, (n[3], n[2]) if logged else n[2:4])
                    config.frame_s = n[4] * (MS_PER_TICK if logged else 1) / 1000
        except (ValueError, IndexError, ArithmeticError) as error:
            raise InputError(
                f"{path}, line {line}: {name} has wrong or too few numbers."
            ) from error
    if not (order and config.samples > 0 and config.loops > 0 and 0 < config.frame_s <= 10):
        raise InputError(f"{path} sets no usable profileCfg and frameCfg for a TI radar.")
    config.transmitters = [masks.get(chirp, 1) for chirp in order]
    return config


def _chirps(n: list[float]) -> range:
    return range(max(int(n[0]), 0), min(int(n[1]) + 1, MOST_CHIRPS))


def _take_profile(config: TiConfig, n: list[float]) -> None:
    start_ghz, idle_us, ramp_us, slope_mhz_us, rate_khz = n[1], n[2], n[4], n[7], n[10]
    config.samples = int(n[9])
    config.chirp_s = (idle_us + ramp_us) * 1e-6
    config.wavelength_m = LIGHT_M_S / (start_ghz * 1e9)
    config.range_bin_m = LIGHT_M_S * rate_khz * 1e3 / (2 * slope_mhz_us * 1e12 * config.samples)


def _commands(path: Path) -> Iterator[tuple[int, str, list[str]]]:
    known = r"(?:channel|adc|adcbuf|adcout|datafmt|lane|profile|chirp|frame)(?:cfg|config)"
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1):
        if found := re.match(rf"(?:.*api:|\s*)({known})[,\s]([^%]*)", line[:1000].lower()):
            yield number, found[1], found[2].replace(",", " ").split()

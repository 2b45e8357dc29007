"""Start a TI radar. It forgets its settings with its power, and sends nothing until it has them."""

import re
import time
from pathlib import Path

import serial

from pipeline.errors import InputError

BAUD = 115_200
ANSWERS_WITHIN_S = 3
MOST_ANSWER_BYTES = 4096
# The firmware echoes a command, and ends its answer with one of these.
DONE = re.compile(rb"^\s*done", re.IGNORECASE | re.MULTILINE)
REFUSED = re.compile(rb"^\s*error\b.*|.*not recognized.*", re.IGNORECASE | re.MULTILINE)


def commands_in(config: Path) -> list[str]:
    lines = config.read_text("utf-8-sig", "replace").splitlines()
    commands = [" ".join(words) for line in lines if (words := re.split("[%#]", line)[0].split())]
    if not any(command.split()[0] == "sensorStart" for command in commands):
        raise InputError(f"{config} has no line sensorStart, so it cannot start a radar.")
    if strange := next((command for command in commands if not command.isascii()), None):
        raise InputError(f"{config} has letters that a radar cannot read, in {strange[:40]!r}.")
    return commands


def send(commands: list[str], control: str) -> None:
    """Send each command to the control port, and wait until it is done."""
    try:
        with serial.Serial(control, BAUD, timeout=0.05, write_timeout=ANSWERS_WITHIN_S) as port:
            for command in commands:
                port.write(f"{command}\n".encode())
                _await_answer(port, command.split()[0][:40])
    except OSError as error:
        raise InputError(f"The radar's control port {control[:100]} cannot be used") from error


def _await_answer(port: serial.Serial, name: str) -> None:
    answer, give_up_at = b"", time.monotonic() + ANSWERS_WITHIN_S
    while time.monotonic() < give_up_at and len(answer) < MOST_ANSWER_BYTES:
        answer += port.readline(MOST_ANSWER_BYTES)
        if DONE.search(answer):
            return
        if refusal := REFUSED.search(answer):
            # A radar that is not running may complain of being stopped.
            if name == "sensorStop":
                return
            why = re.sub(r"[^ -~]", "", refusal[0].decode("ascii", "ignore")).strip()
            raise InputError(f"The radar refused {name} in its .cfg: {why[:80]}")
    raise InputError(f"The radar does not answer {name} on its control port")

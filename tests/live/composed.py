import re
from pathlib import Path

import yaml

DOCKER = Path(__file__).parents[2] / "docker"


def compose_services(typed):
    """Return the compose file's services, with ``typed`` as its .env."""

    def value(found):
        name, how, rest = found.groups()
        return typed.get(name, rest) if how == "-" else typed[name]

    text = re.sub(r"\$\{(\w+):([?-])([^}]*)}", value, (DOCKER / "compose.yaml").read_text())
    return yaml.safe_load(text)["services"]

"""Contacts now pass the guard on outward requests. Let those that exist go where they went."""

import re
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies

from django.db import migrations

# For these services a template is a file, which only changes how a message looks.
TEMPLATE_IS_A_FILE = (
    "NotifyDiscord",
    "NotifyGuilded",
    "NotifySlack",
    "NotifyTelegram",
    "NotifyWorkflows",
)
FILE_SETTINGS = ("keyfile", "subfile", "pgp_key", "pgp_privkey")


def allow_existing_contacts(apps: Any, schema_editor: Any) -> None:
    contacts = apps.get_model("alerts", "Contact").objects.filter(address__contains="://")
    allowed = apps.get_model("integrations", "AllowedNetwork").objects
    for contact in contacts:
        # A name is kept as a name: it may not be found just now, and its number may change.
        for host in filter(None, map(as_entry, [bring_up_to_date(contact), *proxies()])):
            allowed.get_or_create(
                network=host, defaults={"reason": f"Contact: {contact.name}"[:100]}
            )


def bring_up_to_date(contact: Any) -> str:
    """Deal with any file that the address names. Return the host that it names."""
    from apprise import Apprise
    from apprise.plugins import N_MGR, url_to_dict
    from apprise.utils.parse import parse_urls

    urls = parse_urls(contact.address)
    if not (url := next((url for url in urls if url_to_dict(url)), None)):
        return ""
    given = url_to_dict(url)
    if any(given.get(name) for name in FILE_SETTINGS):
        contact.failures, contact.error = (
            1,
            "An address may not name a file. Add this contact anew.",
        )
        contact.save()
        return ""
    if given.get("template") and N_MGR[given["schema"]].__name__ in TEMPLATE_IS_A_FILE:
        contact.address = url = re.sub(r"(?i)(?<=[?&;])template=[^&;]*[&;]?", "", url).rstrip("?&")
        contact.save()
    if (service := Apprise.instantiate(url)) is None:
        return ""
    # A hosted service has a token in the place of a host.
    named = service.host if "host" in service.template_tokens else ""
    return getattr(service, "smtp_host", "") or named or ""


def proxies() -> list[str]:
    urls = [url for scheme, url in getproxies().items() if scheme in ("http", "https", "all")]
    return [urlsplit(url if "//" in url else f"//{url}").hostname or "" for url in urls]


def as_entry(host: str) -> str:
    try:
        return str(ip_address(host.strip("[]")))
    except ValueError:
        return host.lower() if re.fullmatch(r"(?i)([\w-]+\.)*[a-z][\w-]*", host) else ""


class Migration(migrations.Migration):
    dependencies = [
        ("alerts", "0003_contact_health"),
        ("integrations", "0002_heartbeat_and_health"),
    ]

    operations = [migrations.RunPython(allow_existing_contacts, migrations.RunPython.noop)]

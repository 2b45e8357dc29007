"""Set the demo up in its own folder, and open it."""

import json
import secrets
from collections.abc import Mapping
from pathlib import Path
from threading import Event, Thread
from typing import Any

import click
from django.conf import settings
from django.db import connection, transaction
from django.utils import timezone

from devices.models import Sensor, Ward
from harweb.access.models import ApiToken
from harweb.accounts.models import Role, User
from harweb.core.folders import write_private
from harweb.demo import director, history, homes, recorded, simulated
from pipeline.errors import InputError

ROLES = [role for role in Role if role != Role.STATION]


class Stage:
    def __init__(self, url: str, recordings: Path | None, speed: float) -> None:
        self.url, self.speed, self.closing = url, speed, Event()
        self.ready_file = settings.DATA_DIR / "demo.json"
        # It marks the folder as a demo's, and lets a restart keep its passwords.
        self.kept_file = settings.DATA_DIR / "demo-accounts.json"
        self.kept: dict[str, Any] = {"recordings": bool(recordings)}
        if self.kept_file.exists():
            self.kept = json.loads(self.kept_file.read_text())
        elif (settings.DATA_DIR / "harweb.sqlite3").exists():
            raise InputError(f"{settings.DATA_DIR} holds real data; give the demo another folder.")
        if self.kept["recordings"] != bool(recordings):
            raise InputError(
                f"{settings.DATA_DIR} holds the other kind of demo; give another folder."
            )
        self.recorded: homes.Homes | recorded.Trials | None = None
        if recordings:
            self.recorded = (homes.Homes if homes.files_in(recordings) else recorded.read)(
                recordings
            )
        self.ready_file.unlink(missing_ok=True)
        write_private(self.kept_file, json.dumps(self.kept), replace=True)

    @transaction.atomic
    def prepare(self) -> None:
        now = timezone.now()
        if not (ward := Ward.objects.order_by("pk").first()):
            ward = Ward.objects.create(
                name=self.recorded.title if self.recorded else "Simulated ward",
                clips_around_alerts=True,
            )
            self.kept |= _accounts(ward)
            if self.recorded:
                self.recorded.build(ward, now=now)
            else:
                simulated.build(ward, now=now)
            write_private(self.kept_file, json.dumps(self.kept), replace=True)
        if not self.recorded:
            simulated.catch_up(ward, now=now)
        elif (serials := self.recorded.cast(speed=1, now=now).keys()) - set(
            Sensor.objects.filter(serial__in=serials).values_list("serial", flat=True)
        ):
            raise InputError(f"{settings.DATA_DIR} holds other recordings; give another folder.")
        self.ward = ward

    def open(self) -> None:
        Thread(target=self._run, name="demo", daemon=True).start()

    def _run(self) -> None:
        now = timezone.now()
        cast: Mapping[str, director.Performer]
        if self.recorded:
            cast = self.recorded.cast(speed=self.speed, now=now)
        else:
            cast = simulated.cast(speed=self.speed, now=now)
        show = director.Director(self.ward, self.url, cast)
        show.step()
        access = {"url": self.url, "api_token": self.kept["api_token"], "users": self.kept["users"]}
        write_private(self.ready_file, json.dumps(access, indent=2), replace=True)
        click.echo(f"\nThe demo ward is at {self.url}\n\n  {'Username':<15}Password")
        for user in self.kept["users"].values():
            click.echo(f"  {user['username']:<15}{user['password']}")
        click.echo(f"\nAn API token is in {self.ready_file}. Press Ctrl+C to stop.")
        connection.close()
        show.run(until=self.closing)


def _accounts(ward: Ward) -> dict[str, Any]:
    users = {}
    for role in ROLES:
        password = secrets.token_urlsafe(9)
        user = User.objects.create_user(
            role.value, None, password, first_name=f"Demo {role}", role=role
        )
        user.memberships.create(ward=ward)
        users[role.value] = {"username": user.username, "password": password}
    User.objects.create_user(history.COLLEAGUE, first_name="Simulated colleague", is_active=False)
    token = ApiToken(user=User.objects.get(role=Role.MANAGER), name="Demo")
    return {"users": users, "api_token": token.issue_key()}

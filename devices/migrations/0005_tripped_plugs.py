"""A plug that tripped was known by its words alone."""

from typing import Any

from django.db import migrations


def mark_tripped(apps: Any, schema_editor: Any) -> None:
    circuits = apps.get_model("devices", "Circuit").objects
    for circuit in circuits.filter(reason="The plug switched itself off on overload"):
        circuits.filter(pk=circuit.pk).update(memory=circuit.memory | {"tripped": True})


class Migration(migrations.Migration):
    dependencies = [("devices", "0004_room_sensors")]

    operations = [migrations.RunPython(mark_tripped, migrations.RunPython.noop)]

from typing import Any

from django.db import migrations


def wearables_are_at_the_waist(apps: Any, schema_editor: Any) -> None:
    apps.get_model("devices", "Sensor").objects.filter(signal="imu").update(placement="waist")


def note_falls_that_were_taught(apps: Any, schema_editor: Any) -> None:
    """A model names the lessons that it learnt from, each by its sensor's serial and a time."""
    falls = apps.get_model("recognition", "Correction").objects.filter(
        activity="fall", sensor__signal__in=["uwb", "fmcw", "points"]
    )
    FallProof = apps.get_model("recognition", "FallProof")
    for version in apps.get_model("recognition", "ModelVersion").objects.defer("bundle"):
        serials = {name.split(" ")[0] for name in version.learned_from}
        own = falls.filter(sensor__serial__in=serials, made_at__lte=version.created_at)
        for sensor_id, room_id in set(own.values_list("sensor", "room")):
            FallProof.objects.create(
                sensor_id=sensor_id, room_id=room_id, model=version, at=version.created_at
            )


class Migration(migrations.Migration):
    dependencies = [("recognition", "0007_placement_and_fall_proof")]

    operations = [
        migrations.RunPython(wearables_are_at_the_waist, migrations.RunPython.noop),
        migrations.RunPython(note_falls_that_were_taught, migrations.RunPython.noop),
    ]

"""Each of a resident's sensors kept its own spells. Of those still open, the newest goes on."""

from typing import Any

from django.db import migrations
from django.db.models import Exists, F, OuterRef


def close_the_older(apps: Any, schema_editor: Any) -> None:
    going_on = apps.get_model("alerts", "Spell").objects.filter(
        ended_at=None, resident__isnull=False
    )
    newer = going_on.filter(
        resident=OuterRef("resident"), kind=OuterRef("kind"), pk__gt=OuterRef("pk")
    )
    older = list(going_on.filter(Exists(newer)).values_list("pk", flat=True))
    going_on.filter(pk__in=older).update(ended_at=F("started_at"), cut_short=True, review_at=None)


class Migration(migrations.Migration):
    dependencies = [("alerts", "0004_one_account")]
    operations = [migrations.RunPython(close_the_older, migrations.RunPython.noop)]

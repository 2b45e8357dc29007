from typing import Any

from django.db import migrations, models

TEXTS = {"circuit": "reason", "fault": "reason", "sensornotice": "refusal"}


def keep_the_text(apps: Any, editor: Any) -> None:
    """Old rows have no code, so their phrase is their text, word for word."""
    quote = "json_quote" if editor.connection.vendor == "sqlite" else "to_jsonb"
    for model, column in TEXTS.items():
        text = models.Func(column, function=quote, output_field=models.JSONField())
        apps.get_model("devices", model).objects.exclude(**{column: ""}).update(phrase=text)


class Migration(migrations.Migration):
    dependencies = [("devices", "0007_connecting")]

    operations = [
        migrations.AddField(
            "circuit", "phrase", models.JSONField(blank=True, default=str, editable=False)
        ),
        migrations.AddField(
            "fault",
            "phrase",
            models.JSONField(default=str, help_text="Its reason, as a code with its values."),
        ),
        migrations.AddField(
            "sensornotice",
            "phrase",
            models.JSONField(blank=True, default=str, help_text="Why its data was refused."),
        ),
        migrations.RunPython(keep_the_text),
        migrations.RemoveField("circuit", "reason"),
        migrations.RemoveField("fault", "reason"),
        migrations.RemoveField("sensornotice", "refusal"),
    ]

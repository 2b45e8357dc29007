from typing import Any

from django.db import migrations, models

TEXTS = {"alert": "detail", "alertevent": "detail"}


def keep_the_text(apps: Any, editor: Any) -> None:
    """Old rows have no code, so their phrase is their text, word for word."""
    quote = "json_quote" if editor.connection.vendor == "sqlite" else "to_jsonb"
    for model, column in TEXTS.items():
        text = models.Func(column, function=quote, output_field=models.JSONField())
        apps.get_model("alerts", model).objects.exclude(**{column: ""}).update(phrase=text)


class Migration(migrations.Migration):
    dependencies = [("alerts", "0008_shifts")]

    operations = [
        migrations.AddField(
            "alert",
            "phrase",
            models.JSONField(blank=True, default=str, help_text="Its detail, as a code."),
        ),
        migrations.AddField(
            "alertevent",
            "phrase",
            models.JSONField(blank=True, default=str, help_text="Its detail, as a code."),
        ),
        migrations.RunPython(keep_the_text),
        migrations.RemoveField("alert", "detail"),
        migrations.RemoveField("alertevent", "detail"),
    ]

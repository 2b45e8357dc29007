"""What a change of routine was about was known by its words alone."""

from typing import Any

from django.db import migrations, models

TOPICS = {
    "Time in bed": "in_bed_hours",
    "Night risings": "night_risings",
    "Time on their feet": "active_minutes",
}


def fill_topics(apps: Any, schema_editor: Any) -> None:
    notices = apps.get_model("alerts", "Alert").objects.filter(kind="routine_change")
    for title, topic in TOPICS.items():
        notices.filter(detail__startswith=title).update(topic=topic)


class Migration(migrations.Migration):
    dependencies = [("alerts", "0006_amendments")]

    operations = [
        migrations.AddField(
            "alert",
            "topic",
            models.CharField(
                max_length=30,
                blank=True,
                help_text="Which of its rule's subjects it is about, as a code.",
            ),
        ),
        migrations.RunPython(fill_topics, migrations.RunPython.noop),
    ]

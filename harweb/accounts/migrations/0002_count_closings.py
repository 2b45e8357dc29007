from typing import Any

from django.db import migrations, models


def count_the_closed(apps: Any, schema_editor: Any) -> None:
    apps.get_model("accounts", "User").objects.filter(is_active=False).update(closings=1)


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="user",
            name="closings",
            field=models.PositiveIntegerField(
                default=0,
                editable=False,
                help_text="Closing it ends its links and sessions for good.",
            ),
        ),
        migrations.RunPython(count_the_closed, migrations.RunPython.noop),
    ]

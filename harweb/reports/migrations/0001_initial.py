import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("recognition", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="MonitoredShare",
            fields=[
                (
                    "resident",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="recognition.resident",
                    ),
                ),
                ("share", models.FloatField(null=True)),
                ("at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Day",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("date", models.DateField()),
                ("staying_hours", models.FloatField()),
                ("monitored_hours", models.FloatField()),
                ("gap_hours", models.JSONField(help_text="By cause.")),
                ("in_bed_hours", models.FloatField()),
                (
                    "night_risings",
                    models.PositiveSmallIntegerField(help_text="In the night that ended that day."),
                ),
                ("active_minutes", models.FloatField()),
                (
                    "resident",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="days",
                        to="recognition.resident",
                    ),
                ),
            ],
            options={
                "ordering": ["date"],
                "constraints": [
                    models.UniqueConstraint(fields=("resident", "date"), name="one_row_a_day")
                ],
            },
        ),
    ]

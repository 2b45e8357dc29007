import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("devices", "0001_initial"),
        ("recognition", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Retention",
            fields=[
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("samples", "Raw samples"),
                            ("episodes", "Timelines"),
                            ("days", "Daily figures"),
                            ("alerts", "Closed alerts"),
                            ("messages", "Messages and webhook deliveries"),
                            ("events", "The event feed"),
                        ],
                        max_length=10,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "days",
                    models.PositiveSmallIntegerField(
                        help_text="Empty keeps it for good.", null=True
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="AuditEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(db_index=True)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("sign_in", "Sign-in"),
                            ("view", "View"),
                            ("change", "Change"),
                            ("pause", "Pause"),
                            ("agreement", "Agreement"),
                            ("access", "Access"),
                            ("export", "Export"),
                            ("promotion", "Promotion"),
                            ("erasure", "Erasure"),
                        ],
                        max_length=10,
                    ),
                ),
                ("text", models.CharField(max_length=300)),
                (
                    "subject",
                    models.CharField(blank=True, help_text="Such as alert 12.", max_length=50),
                ),
                (
                    "address",
                    models.CharField(
                        blank=True, help_text="Where the request came from.", max_length=45
                    ),
                ),
                (
                    "by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "resident",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="recognition.resident",
                    ),
                ),
                (
                    "ward",
                    models.ForeignKey(
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="devices.ward",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "audit entries",
                "ordering": ["-pk"],
                "indexes": [
                    models.Index(fields=["resident", "at"], name="records_aud_residen_6cebf5_idx"),
                    models.Index(fields=["kind", "at"], name="records_aud_kind_30bd29_idx"),
                ],
            },
        ),
    ]

import uuid

import django.db.models.deletion
from django.db import migrations, models

import harweb.integrations.models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("devices", "0001_initial"),
        ("recognition", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="AllowedNetwork",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "network",
                    models.CharField(
                        help_text="An address such as 192.168.4.20, or a network such as 192.168.4.0/24.",
                        max_length=50,
                        unique=True,
                        validators=[harweb.integrations.models.validate_network],
                    ),
                ),
                (
                    "reason",
                    models.CharField(help_text="Such as: the nurse-call system.", max_length=100),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Feed",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "head",
                    models.BigIntegerField(default=0, help_text="The last position given out."),
                ),
                (
                    "expired_to",
                    models.BigIntegerField(
                        default=0, help_text="Retention has deleted up to here."
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "position",
                    models.BigIntegerField(
                        help_text="Given after the commit.", null=True, unique=True
                    ),
                ),
                ("type", models.CharField(max_length=30)),
                ("at", models.DateTimeField()),
                ("data", models.JSONField()),
                (
                    "resident",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="events",
                        to="recognition.resident",
                    ),
                ),
                (
                    "ward",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="devices.ward",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Webhook",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                ("url", models.CharField(max_length=500, verbose_name="URL")),
                (
                    "types",
                    models.JSONField(default=list, help_text="Empty means every type of event."),
                ),
                (
                    "secret",
                    models.CharField(
                        default=harweb.integrations.models.new_secret, editable=False, max_length=60
                    ),
                ),
                (
                    "ward",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="webhooks",
                        to="devices.ward",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="WebhookDelivery",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "message_id",
                    models.UUIDField(
                        default=uuid.uuid4, help_text="The webhook-id, the same on a retry."
                    ),
                ),
                ("payload", models.JSONField()),
                ("created_at", models.DateTimeField()),
                (
                    "try_at",
                    models.DateTimeField(help_text="Empty once sent or given up.", null=True),
                ),
                ("sending", models.BooleanField(default=False)),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                (
                    "result",
                    models.CharField(
                        blank=True, help_text="Of the latest attempt.", max_length=200
                    ),
                ),
                ("sent_at", models.DateTimeField(null=True)),
                (
                    "resident",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="webhook_deliveries",
                        to="recognition.resident",
                    ),
                ),
                (
                    "webhook",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="deliveries",
                        to="integrations.webhook",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "webhook deliveries",
                "ordering": ["-pk"],
                "indexes": [
                    models.Index(
                        condition=models.Q(("try_at", None), _negated=True),
                        fields=["try_at"],
                        name="unposted",
                    )
                ],
            },
        ),
    ]

import django.core.validators
import django.db.models.deletion
from django.db import migrations, models

import devices.models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Gateway",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                (
                    "key_digest",
                    models.CharField(blank=True, db_index=True, editable=False, max_length=64),
                ),
                ("seen_at", models.DateTimeField(editable=False, null=True)),
                ("refusal", models.CharField(blank=True, editable=False, max_length=300)),
                ("refused_at", models.DateTimeField(editable=False, null=True)),
            ],
            options={
                "ordering": ["ward_id", "name"],
            },
        ),
        migrations.CreateModel(
            name="Room",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=50)),
            ],
            options={
                "ordering": ["ward_id", "name"],
            },
        ),
        migrations.CreateModel(
            name="Ward",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100, unique=True)),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Sensor",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "serial",
                    models.CharField(
                        help_text="What the gateway calls this sensor.",
                        max_length=64,
                        unique=True,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^[\\w.:-]+\\Z", "Use letters, digits and . : _ - only."
                            )
                        ],
                    ),
                ),
                ("signal", models.CharField(choices=devices.models.signal_choices, max_length=20)),
                ("simulated", models.BooleanField(default=False, editable=False)),
                (
                    "gateway",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="sensors",
                        to="devices.gateway",
                    ),
                ),
                (
                    "room",
                    models.ForeignKey(
                        blank=True,
                        help_text="Only for a sensor that is fixed in a room.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="sensors",
                        to="devices.room",
                    ),
                ),
            ],
            options={
                "ordering": ["serial"],
            },
        ),
        migrations.AddField(
            model_name="room",
            name="ward",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="rooms", to="devices.ward"
            ),
        ),
        migrations.AddField(
            model_name="gateway",
            name="ward",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="gateways",
                to="devices.ward",
            ),
        ),
        migrations.CreateModel(
            name="ReadingBatch",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "key",
                    models.BigIntegerField(
                        help_text="A digest of the samples, so a retry adds nothing."
                    ),
                ),
                ("first_at", models.DateTimeField()),
                ("last_at", models.DateTimeField()),
                ("received_at", models.DateTimeField()),
                ("times", models.BinaryField()),
                ("values", models.BinaryField()),
                ("pending", models.BooleanField(default=True)),
                ("error", models.CharField(blank=True, max_length=200)),
                (
                    "sensor",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="batches",
                        to="devices.sensor",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "reading batches",
                "indexes": [
                    models.Index(
                        condition=models.Q(("pending", True)),
                        fields=["sensor", "first_at"],
                        name="pending",
                    )
                ],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("sensor", "last_at", "key"), name="batch_stored_once"
                    )
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="room",
            constraint=models.UniqueConstraint(fields=("ward", "name"), name="room_names_differ"),
        ),
    ]

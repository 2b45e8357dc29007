import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import devices.models.hardware


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Circuit",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                (
                    "nominal_volts",
                    models.FloatField(
                        default=230,
                        help_text="Phase to neutral.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1000000.0),
                        ],
                    ),
                ),
                (
                    "rated_amps",
                    models.FloatField(
                        help_text="The rating of its breaker or fuse.",
                        validators=[
                            django.core.validators.MinValueValidator(0.1),
                            django.core.validators.MaxValueValidator(100000.0),
                        ],
                    ),
                ),
                (
                    "least_watts",
                    models.FloatField(
                        default=0.5,
                        help_text="Below this it counts as drawing nothing. 0 turns that check off.",
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(1000000.0),
                        ],
                    ),
                ),
                (
                    "meter",
                    models.CharField(
                        choices=[
                            ("pmu", "PMU"),
                            ("shelly1", "Shelly plug, first generation"),
                            ("shelly2", "Shelly plug, Gen2 or later"),
                            ("tasmota", "Tasmota plug"),
                            ("zigbee2mqtt", "Zigbee2MQTT plug"),
                            ("rest", "Readings sent to the API"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "address",
                    models.CharField(
                        blank=True,
                        help_text="A plug's name in its topics, or a PMU's station if the stream has several.",
                        max_length=200,
                    ),
                ),
                (
                    "channels",
                    models.CharField(
                        blank=True,
                        help_text="Each phase's voltage and current, like VA/IA, VB/IB. Empty takes all phases.",
                        max_length=200,
                        verbose_name="PMU channels",
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("working", "Working"),
                            ("faulty", "Faulty"),
                            ("short_circuit", "Short circuit"),
                            ("no_power", "No power"),
                            ("unknown", "Unknown"),
                        ],
                        default="unknown",
                        editable=False,
                        max_length=20,
                    ),
                ),
                ("kind", models.CharField(blank=True, editable=False, max_length=20)),
                ("reason", models.CharField(blank=True, editable=False, max_length=200)),
                ("changed_at", models.DateTimeField(editable=False, null=True)),
                ("seen_at", models.DateTimeField(editable=False, null=True)),
                ("latest", models.JSONField(default=dict, editable=False)),
                ("memory", models.JSONField(default=dict, editable=False)),
            ],
            options={
                "ordering": ["ward_id", "name"],
            },
        ),
        migrations.CreateModel(
            name="Listener",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                (
                    "protocol",
                    models.CharField(
                        choices=[
                            ("pmu_tcp", "PMU over TCP"),
                            ("pmu_udp", "PMU over UDP"),
                            ("mqtt", "MQTT broker"),
                            ("llrp", "RFID reader (LLRP)"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "host",
                    models.CharField(
                        max_length=253,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^[A-Za-z0-9_.:-]+\\Z", "Give a host name or address only."
                            )
                        ],
                    ),
                ),
                (
                    "port",
                    models.PositiveIntegerField(
                        help_text="Usually 4712 for a PMU over TCP and 4713 over UDP, 1883 for MQTT and 8883 with TLS, and 5084 for LLRP.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(65535),
                        ],
                    ),
                ),
                (
                    "stream_id",
                    models.PositiveIntegerField(
                        default=1,
                        help_text="For a PMU.",
                        validators=[django.core.validators.MaxValueValidator(65535)],
                        verbose_name="ID code",
                    ),
                ),
                ("username", models.CharField(blank=True, help_text="For MQTT.", max_length=200)),
                ("password", models.CharField(blank=True, help_text="For MQTT.", max_length=200)),
                (
                    "tls",
                    models.BooleanField(default=False, help_text="For MQTT.", verbose_name="TLS"),
                ),
                (
                    "tag_layout",
                    models.CharField(
                        default="prefix=0b x=3 y=1 z=5 width=2 zero=128 per_g=64 id=10 id_width=2",
                        help_text="For LLRP: where a tag's EPC holds its sample.",
                        max_length=200,
                    ),
                ),
                ("enabled", models.BooleanField(default=True)),
                ("owner", models.CharField(blank=True, editable=False, max_length=32)),
                ("beat_at", models.DateTimeField(editable=False, null=True)),
                (
                    "ok_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now,
                        editable=False,
                        help_text="When it last worked, or was changed.",
                    ),
                ),
                ("error", models.CharField(blank=True, editable=False, max_length=200)),
                (
                    "counts",
                    models.JSONField(
                        default=dict, editable=False, help_text="Since it last started."
                    ),
                ),
                (
                    "offers",
                    models.JSONField(
                        default=list, editable=False, help_text="Channels or tags heard."
                    ),
                ),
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
                                "^[A-Za-z0-9_.:-]+\\Z", "Use letters, digits and . : _ - only."
                            )
                        ],
                    ),
                ),
                (
                    "signal",
                    models.CharField(choices=devices.models.hardware.signal_choices, max_length=20),
                ),
                (
                    "fixed_at",
                    models.DateTimeField(
                        editable=False, help_text="When it was put in that room.", null=True
                    ),
                ),
                ("simulated", models.BooleanField(default=False, editable=False)),
                ("retired_at", models.DateTimeField(editable=False, null=True)),
                (
                    "reports",
                    models.JSONField(
                        editable=False,
                        help_text="What it can tell, if it does its own recognition.",
                        null=True,
                    ),
                ),
            ],
            options={
                "ordering": ["serial"],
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
                (
                    "clips_around_alerts",
                    models.BooleanField(
                        default=False,
                        help_text="Edge devices send 30 s of raw movement around each alert.",
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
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
                (
                    "circuit",
                    models.ForeignKey(
                        blank=True,
                        help_text="What feeds it, if that is metered.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="gateways",
                        to="devices.circuit",
                    ),
                ),
                (
                    "listener",
                    models.ForeignKey(
                        blank=True,
                        help_text="Only if it sends over MQTT, or is an LLRP reader.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="gateways",
                        to="devices.listener",
                    ),
                ),
                (
                    "ward",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="gateways",
                        to="devices.ward",
                    ),
                ),
            ],
            options={
                "ordering": ["ward_id", "name"],
            },
        ),
        migrations.AddField(
            model_name="circuit",
            name="listener",
            field=models.ForeignKey(
                blank=True,
                help_text="The one that hears its PMU or plug.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="circuits",
                to="devices.listener",
            ),
        ),
        migrations.CreateModel(
            name="SensorWatch",
            fields=[
                (
                    "sensor",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="watch",
                        serialize=False,
                        to="devices.sensor",
                    ),
                ),
                ("vitals", models.JSONField(default=dict)),
                ("troubled", models.BooleanField(default=False)),
            ],
        ),
        migrations.AddField(
            model_name="sensor",
            name="gateway",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="sensors",
                to="devices.gateway",
            ),
        ),
        migrations.AddField(
            model_name="sensor",
            name="room",
            field=models.ForeignKey(
                blank=True,
                help_text="Only for a radar, which is fixed in a room.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="sensors",
                to="devices.room",
            ),
        ),
        migrations.CreateModel(
            name="Fault",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("short_circuit", "Short circuit"),
                            ("interruption", "No power"),
                            ("overcurrent", "Overcurrent"),
                            ("undervoltage", "Undervoltage"),
                            ("overvoltage", "Overvoltage"),
                            ("no_load", "Drawing nothing"),
                            ("meter_silent", "Meter silent"),
                            ("listener_down", "Listener down"),
                            ("offline", "Gateway offline"),
                            ("silent", "Sensor silent"),
                            ("frozen", "Sensor frozen"),
                            ("out_of_range", "Readings out of range"),
                            ("flapping", "Flapping"),
                            ("dropouts", "Dropping out"),
                            ("wrong_clock", "Wrong clock"),
                            ("low_battery", "Low battery"),
                            ("weak_antenna", "Weak antenna"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("working", "Working"),
                            ("faulty", "Faulty"),
                            ("short_circuit", "Short circuit"),
                            ("no_power", "No power"),
                            ("unknown", "Unknown"),
                        ],
                        max_length=20,
                    ),
                ),
                ("reason", models.CharField(max_length=300)),
                ("evidence", models.JSONField(default=dict)),
                (
                    "blinds",
                    models.BooleanField(help_text="The sensors behind it may give no usable data."),
                ),
                ("started_at", models.DateTimeField()),
                (
                    "since",
                    models.DateTimeField(help_text="When it last came back, or changed its kind."),
                ),
                (
                    "times",
                    models.PositiveIntegerField(default=1, help_text="How often it has come."),
                ),
                ("ended_at", models.DateTimeField(null=True)),
                (
                    "told",
                    models.CharField(
                        blank=True, help_text="The priority of its alert.", max_length=10
                    ),
                ),
                ("closed_at", models.DateTimeField(null=True)),
                (
                    "assigned_to",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "circuit",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="devices.circuit",
                    ),
                ),
                (
                    "gateway",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="devices.gateway",
                    ),
                ),
                (
                    "listener",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="devices.listener",
                    ),
                ),
                (
                    "sensor",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="devices.sensor",
                    ),
                ),
                (
                    "ward",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="devices.ward",
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="Commissioning",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("started_at", models.DateTimeField()),
                ("ends_at", models.DateTimeField()),
                ("spots", models.JSONField(default=dict, help_text="Each spot's latest check.")),
                (
                    "by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "room",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="drills",
                        to="devices.room",
                    ),
                ),
                (
                    "sensor",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="drills",
                        to="devices.sensor",
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
            },
        ),
        migrations.AddField(
            model_name="room",
            name="ward",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="rooms", to="devices.ward"
            ),
        ),
        migrations.CreateModel(
            name="Maintenance",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("note", models.CharField(blank=True, max_length=100)),
                ("started_at", models.DateTimeField()),
                ("ends_at", models.DateTimeField(db_index=True)),
                (
                    "by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "circuit",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="devices.circuit",
                    ),
                ),
                (
                    "gateway",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="devices.gateway",
                    ),
                ),
                (
                    "listener",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="devices.listener",
                    ),
                ),
                (
                    "sensor",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="devices.sensor",
                    ),
                ),
                (
                    "ward",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="devices.ward",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="LogEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField()),
                ("text", models.TextField()),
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
                    "circuit",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="devices.circuit",
                    ),
                ),
                (
                    "fault",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="log",
                        to="devices.fault",
                    ),
                ),
                (
                    "gateway",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="devices.gateway",
                    ),
                ),
                (
                    "listener",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="devices.listener",
                    ),
                ),
                (
                    "sensor",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="devices.sensor",
                    ),
                ),
                (
                    "ward",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="devices.ward",
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
            },
        ),
        migrations.AddField(
            model_name="listener",
            name="ward",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="listeners",
                to="devices.ward",
            ),
        ),
        migrations.AddField(
            model_name="circuit",
            name="ward",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="circuits",
                to="devices.ward",
            ),
        ),
        migrations.CreateModel(
            name="PowerDetail",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField()),
                ("packed", models.BinaryField()),
                (
                    "circuit",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="details",
                        to="devices.circuit",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["circuit", "at"], name="devices_pow_circuit_a42949_idx")
                ],
            },
        ),
        migrations.CreateModel(
            name="PowerSummary",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField()),
                ("least_volts", models.FloatField(null=True)),
                ("most_volts", models.FloatField(null=True)),
                ("most_amps", models.FloatField(null=True)),
                ("frequency_hz", models.FloatField(null=True)),
                (
                    "circuit",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="summaries",
                        to="devices.circuit",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["circuit", "at"], name="devices_pow_circuit_bee66c_idx")
                ],
            },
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
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("samples", "Samples"),
                            ("decisions", "Decisions that the device made itself"),
                            ("clip", "Samples to learn from or look at, which are not recognised"),
                        ],
                        default="samples",
                        max_length=10,
                    ),
                ),
                (
                    "layout",
                    models.CharField(
                        blank=True,
                        help_text="For radar: the type and the axes of a frame.",
                        max_length=40,
                    ),
                ),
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
        migrations.CreateModel(
            name="SensorNotice",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("short_circuit", "Short circuit"),
                            ("interruption", "No power"),
                            ("overcurrent", "Overcurrent"),
                            ("undervoltage", "Undervoltage"),
                            ("overvoltage", "Overvoltage"),
                            ("no_load", "Drawing nothing"),
                            ("meter_silent", "Meter silent"),
                            ("listener_down", "Listener down"),
                            ("offline", "Gateway offline"),
                            ("silent", "Sensor silent"),
                            ("frozen", "Sensor frozen"),
                            ("out_of_range", "Readings out of range"),
                            ("flapping", "Flapping"),
                            ("dropouts", "Dropping out"),
                            ("wrong_clock", "Wrong clock"),
                            ("low_battery", "Low battery"),
                            ("weak_antenna", "Weak antenna"),
                        ],
                        max_length=20,
                    ),
                ),
                ("at", models.DateTimeField()),
                ("battery_percent", models.FloatField(null=True)),
                ("refusal", models.CharField(blank=True, max_length=200)),
                (
                    "sensor",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="notices",
                        to="devices.sensor",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("sensor", "kind"), name="latest_notice")
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="room",
            constraint=models.UniqueConstraint(fields=("ward", "name"), name="room_names_differ"),
        ),
        migrations.AddIndex(
            model_name="fault",
            index=models.Index(fields=["ended_at"], name="devices_fau_ended_a_402a8c_idx"),
        ),
        migrations.AddConstraint(
            model_name="fault",
            constraint=models.UniqueConstraint(
                condition=models.Q(("ended_at", None)),
                fields=("listener",),
                name="one_fault_a_listener",
            ),
        ),
        migrations.AddConstraint(
            model_name="fault",
            constraint=models.UniqueConstraint(
                condition=models.Q(("ended_at", None)),
                fields=("circuit",),
                name="one_fault_a_circuit",
            ),
        ),
        migrations.AddConstraint(
            model_name="fault",
            constraint=models.UniqueConstraint(
                condition=models.Q(("ended_at", None)),
                fields=("gateway",),
                name="one_fault_a_gateway",
            ),
        ),
        migrations.AddConstraint(
            model_name="fault",
            constraint=models.UniqueConstraint(
                condition=models.Q(("ended_at", None)),
                fields=("sensor",),
                name="one_fault_a_sensor",
            ),
        ),
    ]

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import harweb.alerts.models.alerts


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("devices", "0001_initial"),
        ("recognition", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="CarePlan",
            fields=[
                (
                    "resident",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="care_plan",
                        serialize=False,
                        to="recognition.resident",
                    ),
                ),
                ("rules", models.JSONField(default=dict)),
                ("saved_at", models.DateTimeField(null=True)),
                (
                    "saved_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Contact",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                (
                    "address",
                    models.CharField(
                        help_text="An email address, or an Apprise URL such as ntfys://host/topic.",
                        max_length=500,
                    ),
                ),
                (
                    "after_s",
                    models.PositiveIntegerField(help_text="How long an alert may wait unclaimed."),
                ),
                (
                    "lowest_priority",
                    models.CharField(
                        choices=[("high", "High"), ("medium", "Medium"), ("low", "Low")],
                        default="low",
                        max_length=10,
                    ),
                ),
                (
                    "names_residents",
                    models.BooleanField(
                        default=False,
                        help_text="Otherwise a message names only the room.",
                        verbose_name="Name the resident in messages",
                    ),
                ),
                (
                    "ward",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="contacts",
                        to="devices.ward",
                    ),
                ),
            ],
            options={
                "ordering": ["after_s", "pk"],
            },
        ),
        migrations.CreateModel(
            name="Spell",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("kind", models.CharField(max_length=20)),
                (
                    "earliest_at",
                    models.DateTimeField(help_text="It began after this, and by started_at."),
                ),
                ("started_at", models.DateTimeField()),
                ("ended_at", models.DateTimeField(null=True)),
                (
                    "cut_short",
                    models.BooleanField(
                        default=False,
                        help_text="It ended because watching did, and may have gone on.",
                    ),
                ),
                (
                    "stands_in",
                    models.BooleanField(
                        default=False,
                        help_text="Sitting up, seen by a sensor that cannot see a bed exit.",
                    ),
                ),
                ("backfilled", models.BooleanField(default=False)),
                (
                    "settled",
                    models.JSONField(
                        default=list, help_text="The rules that are done with this spell."
                    ),
                ),
                (
                    "review_at",
                    models.DateTimeField(help_text="When the next rule falls due.", null=True),
                ),
                (
                    "model",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="recognition.modelversion",
                    ),
                ),
                (
                    "resident",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="spells",
                        to="recognition.resident",
                    ),
                ),
                (
                    "room",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="devices.room",
                    ),
                ),
                (
                    "sensor",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="devices.sensor",
                    ),
                ),
                (
                    "ward",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="devices.ward",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Alert",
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
                        choices=harweb.alerts.models.alerts.rule_choices, max_length=30
                    ),
                ),
                (
                    "priority",
                    models.CharField(
                        choices=[
                            ("high", "High"),
                            ("medium", "Medium"),
                            ("low", "Low"),
                            ("log", "Log only"),
                            ("off", "Off"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("open", "Open"),
                            ("claimed", "Claimed"),
                            ("resolved", "Resolved"),
                            ("logged", "Logged"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "drill",
                    models.BooleanField(
                        default=False, help_text="Raised during a commissioning drill."
                    ),
                ),
                (
                    "setting",
                    models.JSONField(help_text="The care plan's rule, as it stood.", null=True),
                ),
                ("detail", models.CharField(blank=True, max_length=300)),
                ("occurred_at", models.DateTimeField()),
                ("raised_at", models.DateTimeField()),
                (
                    "late",
                    models.BooleanField(default=False, help_text="Raised well after it occurred."),
                ),
                ("cause_ended_at", models.DateTimeField(null=True)),
                ("claimed_at", models.DateTimeField(null=True)),
                ("resolved_at", models.DateTimeField(null=True)),
                (
                    "outcome",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("real", "Real"),
                            ("false", "False alarm"),
                            ("assisted", "Assisted"),
                        ],
                        max_length=10,
                    ),
                ),
                ("note", models.TextField(blank=True)),
                ("escalations", models.PositiveSmallIntegerField(default=0)),
                (
                    "told_after_s",
                    models.IntegerField(
                        default=-1, help_text="Contacts with a delay up to this have been told."
                    ),
                ),
                ("escalate_at", models.DateTimeField(null=True)),
                (
                    "claimed_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "fault",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="alerts",
                        to="devices.fault",
                    ),
                ),
                (
                    "resident",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="alerts",
                        to="recognition.resident",
                    ),
                ),
                (
                    "resolved_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "room",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="devices.room",
                    ),
                ),
                (
                    "ward",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="alerts",
                        to="devices.ward",
                    ),
                ),
                (
                    "spell",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="alerts",
                        to="alerts.spell",
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="AlertEvent",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "move",
                    models.CharField(
                        choices=[
                            ("raised", "Raised"),
                            ("claimed", "Claimed"),
                            ("claim_lapsed", "Claimed, but not resolved in time"),
                            ("escalated", "Escalated"),
                            ("cause_ended", "Its cause ended"),
                            ("resolved", "Resolved"),
                            ("superseded", "Overtaken by a later alert"),
                            ("reported", "Recorded by staff"),
                        ],
                        max_length=20,
                    ),
                ),
                ("at", models.DateTimeField()),
                ("detail", models.CharField(blank=True, max_length=300)),
                (
                    "published",
                    models.BooleanField(default=False, help_text="The event feed has it."),
                ),
                (
                    "alert",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="events",
                        to="alerts.alert",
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
            ],
            options={
                "ordering": ["pk"],
                "indexes": [
                    models.Index(
                        condition=models.Q(("published", False)), fields=["id"], name="unpublished"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("to", models.CharField(max_length=100)),
                ("title", models.CharField(max_length=300)),
                ("body", models.TextField()),
                ("created_at", models.DateTimeField()),
                (
                    "try_at",
                    models.DateTimeField(help_text="Empty once sent or given up.", null=True),
                ),
                ("sending", models.BooleanField(default=False)),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("error", models.CharField(blank=True, max_length=300)),
                ("sent_at", models.DateTimeField(null=True)),
                (
                    "alert",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="deliveries",
                        to="alerts.alert",
                    ),
                ),
                (
                    "contact",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="deliveries",
                        to="alerts.contact",
                    ),
                ),
                (
                    "ward",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="deliveries",
                        to="devices.ward",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "deliveries",
                "ordering": ["-pk"],
                "indexes": [
                    models.Index(
                        condition=models.Q(("try_at", None), _negated=True),
                        fields=["try_at"],
                        name="unsent",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Pause",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "reason",
                    models.CharField(
                        choices=[("with_them", "Staff are with them"), ("away", "Away")],
                        max_length=10,
                    ),
                ),
                ("note", models.CharField(blank=True, max_length=100)),
                ("started_at", models.DateTimeField()),
                ("ends_at", models.DateTimeField()),
                (
                    "by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "resident",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="pauses",
                        to="recognition.resident",
                    ),
                ),
            ],
            options={
                "ordering": ["started_at"],
                "indexes": [
                    models.Index(
                        fields=["resident", "ends_at"], name="alerts_paus_residen_09839f_idx"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Screen",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("socket", models.UUIDField()),
                ("seen_at", models.DateTimeField()),
                ("sound_on", models.BooleanField()),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="screens",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "ward",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="screens",
                        to="devices.ward",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("socket", "ward"), name="screen_once")
                ],
            },
        ),
        migrations.AddIndex(
            model_name="spell",
            index=models.Index(
                fields=["resident", "started_at"], name="alerts_spel_residen_52ddab_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="spell",
            index=models.Index(
                condition=models.Q(("ended_at", None)),
                fields=["sensor", "kind"],
                name="open_spells",
            ),
        ),
        migrations.AddIndex(
            model_name="spell",
            index=models.Index(
                condition=models.Q(("review_at", None), _negated=True),
                fields=["review_at"],
                name="spell_timers",
            ),
        ),
        migrations.AddConstraint(
            model_name="spell",
            constraint=models.UniqueConstraint(
                condition=models.Q(("ended_at", None), ("kind", "unmonitored")),
                fields=("resident",),
                name="unmonitored_once",
            ),
        ),
        migrations.AddIndex(
            model_name="alert",
            index=models.Index(
                fields=["ward", "occurred_at"], name="alerts_aler_ward_id_300108_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="alert",
            index=models.Index(
                fields=["ward", "kind", "occurred_at"], name="alerts_aler_ward_id_0ffb7d_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="alert",
            index=models.Index(
                fields=["resident", "occurred_at"], name="alerts_aler_residen_1d8e59_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="alert",
            index=models.Index(fields=["state", "ward"], name="alerts_aler_state_26eb5b_idx"),
        ),
        migrations.AddConstraint(
            model_name="alert",
            constraint=models.UniqueConstraint(fields=("spell", "kind"), name="one_alert_a_spell"),
        ),
    ]

from django.db import migrations, models

import harweb.integrations.models


class Migration(migrations.Migration):
    dependencies = [
        ("integrations", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Heartbeat",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("url", models.CharField(max_length=500)),
                ("tried_at", models.DateTimeField(null=True)),
                ("sent_at", models.DateTimeField(null=True)),
                (
                    "error",
                    models.CharField(blank=True, help_text="Of the latest call.", max_length=200),
                ),
            ],
        ),
        migrations.AddField(
            model_name="webhook",
            name="error",
            field=models.CharField(
                blank=True,
                editable=False,
                help_text="Empty once a message gets through.",
                max_length=300,
            ),
        ),
        migrations.AddField(
            model_name="webhook",
            name="failures",
            field=models.PositiveIntegerField(default=0, editable=False),
        ),
        migrations.AddField(
            model_name="webhook",
            name="trying_since",
            field=models.DateTimeField(
                editable=False, help_text="The first attempt since one last got through.", null=True
            ),
        ),
        migrations.AddField(
            model_name="webhookdelivery",
            name="urgency",
            field=models.PositiveSmallIntegerField(
                default=0, help_text="The lowest is sent first."
            ),
        ),
        migrations.AlterField(
            model_name="allowednetwork",
            name="network",
            field=models.CharField(
                help_text="An address (192.168.4.20), a network (192.168.4.0/24) or a name (ntfy.lan).",
                max_length=253,
                unique=True,
                validators=[harweb.integrations.models.validate_network],
            ),
        ),
    ]

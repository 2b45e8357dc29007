from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("alerts", "0002_widen_escalations"),
        ("devices", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="contact",
            name="error",
            field=models.CharField(
                blank=True,
                editable=False,
                help_text="Empty once a message gets through.",
                max_length=300,
            ),
        ),
        migrations.AddField(
            model_name="contact",
            name="failures",
            field=models.PositiveIntegerField(default=0, editable=False),
        ),
        migrations.AddField(
            model_name="contact",
            name="trying_since",
            field=models.DateTimeField(
                editable=False, help_text="The first attempt since one last got through.", null=True
            ),
        ),
        migrations.AddField(
            model_name="delivery",
            name="in_summary",
            field=models.BooleanField(
                default=False, help_text="It went in one message with others."
            ),
        ),
        migrations.AddField(
            model_name="delivery",
            name="reached",
            field=models.JSONField(default=list, help_text="The recipients whom a retry can skip."),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                fields=["contact", "sent_at"], name="alerts_deli_contact_f878cf_idx"
            ),
        ),
    ]

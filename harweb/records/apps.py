from django.apps import AppConfig
from django.contrib.auth.signals import user_logged_in, user_logged_out
from django.db.models.signals import post_migrate, pre_migrate


class RecordsConfig(AppConfig):
    name = "harweb.records"

    def ready(self) -> None:
        from harweb.records import audit, audit_triggers, sequences

        # Django signs people in by several doors, and these are the one hook that all pass.
        user_logged_in.connect(audit.signed_in)
        user_logged_out.connect(audit.signed_out)
        post_migrate.connect(audit_triggers.seal, self)
        pre_migrate.connect(sequences.note, self)
        post_migrate.connect(sequences.keep, self)

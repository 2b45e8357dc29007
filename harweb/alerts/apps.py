from django.apps import AppConfig
from django.contrib.auth.signals import user_logged_in, user_logged_out


class AlertsConfig(AppConfig):
    name = "harweb.alerts"

    def ready(self) -> None:
        from harweb.alerts import shifts

        # Django signs people in by several doors, and these are the one hook that all pass.
        user_logged_in.connect(shifts.signed_in)
        user_logged_out.connect(shifts.signed_out)

"""Signing in, and setting a password by a link."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth import forms as auth_forms
from django.contrib.auth import views
from django.http import HttpResponse
from django.urls import reverse_lazy
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from harweb.accounts import links, throttling
from harweb.accounts.models import Role, User
from harweb.records import audit


class SignInForm(auth_forms.AuthenticationForm):
    def get_invalid_login_error(self) -> forms.ValidationError:
        if self.request and self.request.META.get("harweb.throttled"):
            return forms.ValidationError(
                _(
                    "Too many wrong passwords for this account. Wait 10 minutes, or reset the "
                    "password. Other people can still sign in here."
                )
            )
        return super().get_invalid_login_error()


class SignIn(views.LoginView):
    form_class = SignInForm

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(oidc=bool(settings.OIDC_RP_CLIENT_ID), **kwargs)


class ResetForm(auth_forms.PasswordResetForm):
    def get_users(self, email: str) -> list[Any]:
        """Django's own leaves out someone whose invitation ran out before they used it."""
        invited = User.objects.filter(is_active=True, last_login=None, oidc_subject="")
        people = invited.filter(email__iexact=email).exclude(role=Role.INTEGRATION)
        return list({*super().get_users(email), *people})


class AskForReset(views.PasswordResetView):
    form_class = ResetForm
    token_generator = links.tokens
    template_name = "registration/reset.html"
    email_template_name = "registration/reset_email.txt"
    subject_template_name = "registration/reset_subject.txt"

    def form_valid(self, form: Any) -> HttpResponse:
        address = throttling.address_of(self.request)
        if throttling.may_try(f"reset {form.cleaned_data['email']}", address):
            self.extra_email_context = {"home": site_address(self.request)}
            super().form_valid(form)
        # The same answer either way, so that it does not tell who works here.
        return self.render_to_response({"sent": True})

    def get_success_url(self) -> str:
        return self.request.path


class SetPassword(views.PasswordResetConfirmView):
    template_name = "registration/set_password.html"
    success_url = reverse_lazy("home")
    token_generator = links.tokens
    post_reset_login = True
    post_reset_login_backend = "harweb.accounts.throttling.ThrottledBackend"

    def form_valid(self, form: Any) -> HttpResponse:
        throttling.forgive(form.user.username)
        audit.record(audit.Kind.ACCESS, "Set their password", by=form.user, now=timezone.now())
        return super().form_valid(form)


class ChangePassword(views.PasswordChangeView):
    template_name = "form_page.html"
    success_url = reverse_lazy("home")
    extra_context = {
        "title": gettext_lazy("Change your password"),
        "button": gettext_lazy("Change"),
    }

    def form_valid(self, form: Any) -> HttpResponse:
        audit.record(audit.Kind.ACCESS, "Changed their password", by=form.user, now=timezone.now())
        return super().form_valid(form)


def site_address(request: Any) -> str:
    return str(settings.PUBLIC_URL or request.build_absolute_uri("/").rstrip("/"))

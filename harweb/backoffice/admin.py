"""Wards, rooms and accounts. Residents, alerts and devices have pages of their own."""

from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth.admin import UserAdmin
from django.contrib.auth.forms import UserChangeForm
from django.contrib.auth.models import Group
from django.db.models import DateTimeField, QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from devices.models import Circuit, Gateway, Listener, Room, Sensor, Ward
from harweb.access.models import Membership
from harweb.accounts.models import Role, User
from harweb.core.dates import check_year
from harweb.core.languages import english, of_the_record
from harweb.forms.asking import ask_first
from harweb.forms.stale import editing
from harweb.integrations.models import AllowedNetwork
from harweb.inventory import enrolment
from harweb.records import audit

admin.site.site_header = admin.site.site_title = "harweb setup"
admin.site.index_title = "Wards, devices and accounts"
admin.site.unregister(Group)


class SetupForm(forms.ModelForm[Any]):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.pk:
            editing(self)


class SetupRows(forms.BaseInlineFormSet[Any, Any, Any]):
    def add_fields(self, form: Any, index: int | None) -> None:
        super().add_fields(form, index)
        if form.instance.pk:
            editing(form)


class StaffForm(SetupForm, UserChangeForm[User]):
    pass


class Audited(admin.ModelAdmin[Any]):
    """Setup is Django's own, so its entries are written where Django writes its history."""

    form: Any = SetupForm

    def log_addition(self, request: HttpRequest, obj: Any, message: Any) -> Any:
        _audit(request, "Added", obj)
        return super().log_addition(request, obj, message)

    def log_change(self, request: HttpRequest, obj: Any, message: Any) -> Any:
        entry = super().log_change(request, obj, message)
        with of_the_record():
            _audit(request, "Changed", obj, f". {entry.get_change_message()}")
        return entry

    def log_deletions(self, request: HttpRequest, queryset: Any) -> Any:
        for obj in queryset:
            _audit(request, "Deleted", obj)
        return super().log_deletions(request, queryset)


def _audit(request: Any, verb: str, about: Any, more: str = "") -> None:
    name = about.username if isinstance(about, User) else english(about)
    text = f"Setup: {verb} the {about._meta.verbose_name_raw} {name}{more}"
    kind = audit.Kind.ACCESS if isinstance(about, User) else audit.Kind.CHANGE
    audit.record(kind, text, about, by=request.user, now=timezone.now())


class RoomInline(admin.TabularInline[Room, Ward]):
    model = Room
    formset = SetupRows


@admin.register(Ward)
class WardAdmin(Audited):
    inlines = [RoomInline]


@admin.register(Listener, Circuit, Sensor)
class DeviceAdmin(Audited):
    """Only for deleting a mistake. Devices' own pages check each change, and keep its history."""

    def get_fields(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        return [
            name for name in enrolment.SETTINGS[str(self.opts.model_name)] if name != "password"
        ]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


@admin.register(Gateway)
class GatewayAdmin(DeviceAdmin):
    list_display = ["name", "ward", "seen_at"]
    actions = ["revoke_key"]

    @admin.action(description="Revoke the key")
    def revoke_key(self, request: Any, gateways: QuerySet[Gateway]) -> HttpResponse | None:
        title = f"Revoke the key of {', '.join(map(str, gateways))}?"
        loss = "Whatever sends with it is refused, until it is given a new key."
        if question := ask_first(request, title, loss, "Revoke", back=request.path):
            return question
        for gateway in gateways:
            enrolment.revoke_key(gateway, by=request.user, now=timezone.now())
        return None


class MembershipInline(admin.TabularInline[Membership, User]):
    model = Membership
    formset = SetupRows
    extra = 1
    formfield_overrides = {DateTimeField: {"validators": [check_year]}}


@admin.register(User)
class StaffAdmin(Audited, UserAdmin[User]):
    form = StaffForm
    list_display = ["username", "first_name", "last_name", "role", "is_active"]
    list_filter = ["role", "is_active"]
    inlines = [MembershipInline]
    fieldsets = [
        (None, {"fields": ["username", "password", "role", "is_active"]}),
        ("Person", {"fields": ["first_name", "last_name", "email", "oidc_subject"]}),
    ]
    add_fieldsets = [
        (None, {"fields": ["username", "role", "usable_password", "password1", "password2"]})
    ]

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> Any:
        return _ask_the_last(request, object_id) or super().change_view(
            request, object_id, *args, **kwargs
        )


def _ask_the_last(request: HttpRequest, user_id: str) -> HttpResponse | None:
    """Ask before the only administrator stops being one."""
    stays = request.POST.get("role") == Role.ADMINISTRATOR and request.POST.get("is_active")
    everyone = User.objects.filter(role=Role.ADMINISTRATOR, is_active=True)
    if request.method != "POST" or stays or [str(each.pk) for each in everyone] != [user_id]:
        return None
    loss = (
        "You are the only one. Nobody could then open Setup, until someone with access to the "
        "server runs: harweb createsuperuser"
    )
    return ask_first(request, "Stop being an administrator?", loss, "Step down", back=request.path)


@admin.register(AllowedNetwork)
class AllowedNetworkAdmin(Audited):
    list_display = ["network", "reason"]

"""Wards, rooms, devices and accounts. Residents and alerts have pages of their own."""

from typing import Any

from django.contrib import admin, messages
from django.contrib.auth.admin import UserAdmin
from django.contrib.auth.models import Group
from django.db.models import QuerySet
from django.http import HttpRequest

from devices.models import Gateway, Room, Sensor, Ward
from harweb.access.models import Membership
from harweb.accounts.models import User
from harweb.integrations.models import AllowedNetwork

admin.site.site_header = admin.site.site_title = "harweb setup"
admin.site.index_title = "Wards, devices and accounts"
admin.site.unregister(Group)


def show_key(request: HttpRequest, owner: object, key: str) -> None:
    messages.warning(request, f"The key of {owner} is {key} (copy it now: it is not shown again)")


class RoomInline(admin.TabularInline[Room, Ward]):
    model = Room


@admin.register(Ward)
class WardAdmin(admin.ModelAdmin[Ward]):
    inlines = [RoomInline]


@admin.register(Gateway)
class GatewayAdmin(admin.ModelAdmin[Gateway]):
    list_display = ["name", "ward", "seen_at", "refusal"]
    actions = ["issue_key", "revoke_key"]

    def get_readonly_fields(self, request: HttpRequest, obj: Gateway | None = None) -> list[str]:
        return ["ward"] if obj else []

    def save_model(self, request: HttpRequest, obj: Gateway, form: Any, change: bool) -> None:
        obj.save()
        if not change:
            show_key(request, obj, obj.issue_key())

    @admin.action(description="Replace the key")
    def issue_key(self, request: HttpRequest, gateways: QuerySet[Gateway]) -> None:
        for gateway in gateways:
            show_key(request, gateway, gateway.issue_key())

    @admin.action(description="Revoke the key")
    def revoke_key(self, request: HttpRequest, gateways: QuerySet[Gateway]) -> None:
        for gateway in gateways:
            gateway.revoke_key()


@admin.register(Sensor)
class SensorAdmin(admin.ModelAdmin[Sensor]):
    list_display = ["serial", "signal", "gateway", "room"]
    search_fields = ["serial"]

    def get_readonly_fields(self, request: HttpRequest, obj: Sensor | None = None) -> list[str]:
        # Stored readings have the columns of the signal that they were sent as.
        return ["signal"] if obj else []


class MembershipInline(admin.TabularInline[Membership, User]):
    model = Membership
    extra = 1


@admin.register(User)
class StaffAdmin(UserAdmin[User]):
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


@admin.register(AllowedNetwork)
class AllowedNetworkAdmin(admin.ModelAdmin[AllowedNetwork]):
    list_display = ["network", "reason"]

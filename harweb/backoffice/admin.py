"""Wards, rooms and accounts. Residents, alerts and devices have pages of their own."""

from typing import Any

from django.contrib import admin
from django.contrib.auth.admin import UserAdmin
from django.contrib.auth.models import Group
from django.db.models import QuerySet
from django.http import HttpRequest

from devices.models import Circuit, Gateway, Listener, Room, Sensor, Ward
from harweb.access.models import Membership
from harweb.accounts.models import User
from harweb.faults.actions import SETTINGS
from harweb.integrations.models import AllowedNetwork

admin.site.site_header = admin.site.site_title = "harweb setup"
admin.site.index_title = "Wards, devices and accounts"
admin.site.unregister(Group)


class RoomInline(admin.TabularInline[Room, Ward]):
    model = Room


@admin.register(Ward)
class WardAdmin(admin.ModelAdmin[Ward]):
    inlines = [RoomInline]


@admin.register(Listener, Circuit, Sensor)
class DeviceAdmin(admin.ModelAdmin[Any]):
    """Only for deleting a mistake. Devices' own pages check each change, and keep its history."""

    def get_fields(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        return [name for name in SETTINGS[str(self.opts.model_name)] if name != "password"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


@admin.register(Gateway)
class GatewayAdmin(DeviceAdmin):
    list_display = ["name", "ward", "seen_at"]
    actions = ["revoke_key"]

    @admin.action(description="Revoke the key")
    def revoke_key(self, request: HttpRequest, gateways: QuerySet[Gateway]) -> None:
        for gateway in gateways:
            gateway.revoke_key()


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

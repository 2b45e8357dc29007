from django.urls import URLPattern, path

from devices.models import DEVICE_TYPES
from harweb.dashboard.views import connecting, device_admin, devices, phones


def _of_each(name: str) -> list[URLPattern]:
    one = f"{name}s/<int:{name}_id>/"
    return [
        path(f"wards/<int:ward_id>/{name}s/new/", device_admin.add, {"name": name}, f"add_{name}"),
        path(one, devices.device_page, name=name),
        path(f"{one}edit/", device_admin.edit, name=f"edit_{name}"),
        path(f"{one}maintenance/", device_admin.maintain, name=f"maintain_{name}"),
    ]


urlpatterns = [
    path("wards/<int:ward_id>/devices/", devices.page, name="devices"),
    path("wards/<int:ward_id>/phones/new/", phones.add, name="add_phone"),
    path("wards/<int:ward_id>/devices/find/", connecting.find_devices, name="find_devices"),
    path("listeners/<int:listener_id>/place/", connecting.place_device, name="place_device"),
    path("listeners/<int:listener_id>/map/", connecting.map_device, name="map_device"),
    path("sensors/<int:source_id>/test/", connecting.test_sensor, name="test_sensor"),
    path("sensors/<int:source_id>/values/", connecting.sensor_values, name="sensor_values"),
    path("faults/<int:fault_id>/", devices.fault_page, name="fault"),
    *(route for name in DEVICE_TYPES for route in _of_each(name)),
    path("gateways/<int:gateway_id>/key/", device_admin.rotate_key, name="rotate_key"),
    path("gateways/<int:gateway_id>/swap/", device_admin.swap, name="swap_gateway"),
    path("sensors/<int:sensor_id>/swap/", device_admin.swap, name="swap_sensor"),
    path("sensors/<int:sensor_id>/retire/", device_admin.retire, name="retire_sensor"),
    path("sensors/<int:sensor_id>/restore/", device_admin.restore, name="restore_sensor"),
    path(
        "maintenance/<int:maintenance_id>/end/",
        device_admin.end_maintenance,
        name="end_maintenance",
    ),
    path("rooms/<int:room_id>/drill/", device_admin.start_drill, name="start_drill"),
    path("drills/<int:commissioning_id>/", device_admin.drill, name="drill"),
]

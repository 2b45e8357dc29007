"""The pages whose ``data-refresh`` parts are pushed to them. List a page's route to make it live.

Each is drawn again as soon as its ward changes, and otherwise after this many seconds, which must
be well below the time after which static/js/connection.js gives up.
"""

from devices.models import DEVICE_TYPES

EVERY_S = {
    **dict.fromkeys(["devices", "find_devices"], 3),
    **dict.fromkeys(["test_sensor", "map_device"], 1),
    **dict.fromkeys(["alert", "fault", "reach", "rounds", "shift", *DEVICE_TYPES], 5),
    # Someone is waiting for what these show, and no change of the ward announces it.
    **dict.fromkeys(["teach", "models", "start", "webhooks", "heartbeat"], 1),
}

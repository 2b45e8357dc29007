"""Supply trees to test on."""

from devices import metering
from devices.models import Fault, Sensor
from harweb.faults import actions
from harweb.inventory import connecting, drills
from harweb.monitoring.device_checks import check_devices
from pipeline.makes.finding import Bridge, Offer
from pipeline.makes.mapping import Mapping
from pipeline.power.plugs import Reading


def listener(home, protocol, port, **fields):
    return home.ward.listeners.create(
        name=protocol, protocol=protocol, host="127.0.0.1", port=port, **fields
    )


def circuit(home, meter="rest", **fields):
    """Put the home's gateway on a new circuit."""
    home.gateway.circuit = home.ward.circuits.create(
        name="East", rated_amps=16, meter=meter, **fields
    )
    home.gateway.save(update_fields=["circuit"])
    return home.gateway.circuit


def reads(fed, volts, amps, now):
    metering.record(fed.pk, Reading(volts, amps), now=now)
    check_devices(now=now, ward_id=fed.ward_id)


def one_of_each_device(home, resident, now):
    """A tripped circuit with a resident behind it, and all else that routes can name."""
    fed, broker, by = circuit(home), listener(home, "mqtt", 1, enabled=False), home.staff("manager")
    reads(fed, 0, 0, now)
    fault = Fault.objects.get()
    offer = Offer("pad", "Pad", "state", Mapping("pad", "", ("1",), ("0",)), Bridge("other", "Hub"))
    where = Sensor(kind="bed", place="bedroom", room=home.room())
    return {
        "source": connecting.place(broker, offer, where, by=by, now=now).source,
        "listener": broker,
        "circuit": fed,
        "gateway": home.gateway,
        "fault": fault,
        "logentry": fault.log.get(),
        "maintenance": actions.start_maintenance(broker, 60, "", by=by, now=now),
        "commissioning": drills.start(resident.sensor, resident.stay.room, by=by, now=now),
    }

"""Makes of device that publish over MQTT: a file for each, with its topics and how to read them.

To add a make, write its file and list it here.
"""

from pipeline.makes import home_assistant, shelly1, shelly2, tasmota, zigbee2mqtt

PLUGS = {
    make.name: make
    for make in (
        shelly1.PLUG,
        shelly2.PLUG,
        tasmota.PLUG,
        zigbee2mqtt.PLUG,
    )
}
FINDERS = (
    home_assistant.FINDER,
    zigbee2mqtt.FINDER,
)
PROBES = {make: probe for finder in FINDERS for make, probe in finder.probes.items()}

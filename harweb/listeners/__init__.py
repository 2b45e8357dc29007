"""Connections that harweb keeps open to PMUs, MQTT brokers and RFID readers."""

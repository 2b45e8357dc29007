#!/bin/sh
# Write the password file from MQTT_ACCOUNTS, which is NAME:PASSWORD with spaces between.
set -euf
umask 077
passwords=/mosquitto/data/passwords
: > "$passwords"
for account in $MQTT_ACCOUNTS; do
    case $account in
        *:?*) mosquitto_passwd -b "$passwords" "${account%%:*}" "${account#*:}" ;;
        *) echo "The account ${account%:} has no password, so it is left out." >&2 ;;
    esac
done
exec mosquitto -c /mosquitto/config/mosquitto.conf

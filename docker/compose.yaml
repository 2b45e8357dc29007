# Put HARWEB_HOST, HARWEB_TIME_ZONE, EMAIL_URL and POSTGRES_PASSWORD in docker/.env.
# See docs/deployment.md.
name: harweb

x-harweb: &harweb
  image: harweb
  pull_policy: never
  restart: unless-stopped
  init: true
  env_file: [{ path: .env, required: false }]
  environment:
    DATABASE_URL: postgres://harweb:${POSTGRES_PASSWORD:?letters and digits only}@postgres:5432/harweb
    REDIS_URL: redis://redis:6379
    HARWEB_URL: https://${HARWEB_HOST:?the name that people type}
    HARWEB_TIME_ZONE: ${HARWEB_TIME_ZONE:?such as Europe/Berlin}
    HARWEB_LISTENERS: "false"
    # Only the proxy can reach the web container: its port is not published.
    FORWARDED_ALLOW_IPS: "*"
  volumes: [data:/data]
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_started }

services:
  web:
    <<: *harweb
    build: { context: .., dockerfile: docker/Dockerfile }
    command: [harweb, serve, --host, 0.0.0.0, --port, "8000"]
    healthcheck:
      test: [CMD, python, -c, "import httpx; httpx.get('http://localhost:8000/healthz').raise_for_status()"]
      start_period: 60s
  live-worker:
    <<: *harweb
    command: [harweb, worker, --queue, live]
  training-worker:
    <<: *harweb
    command: [harweb, worker, --queue, training]
  beat:
    <<: *harweb
    command: [harweb, beat]
  listeners:
    <<: *harweb
    command: [harweb, listen]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: harweb
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, localhost, --username, harweb]
      interval: 5s
  redis:
    image: redis:7.2
    restart: unless-stopped
    # It only wakes things up, so it keeps nothing.
    command: [redis-server, --save, ""]
  proxy:
    image: caddy:2
    restart: unless-stopped
    environment:
      HARWEB_HOST: ${HARWEB_HOST:?}
    ports: ["80:80", "443:443"]
    volumes: ["./Caddyfile:/etc/caddy/Caddyfile:ro", "proxy:/data"]

  mosquitto:
    image: eclipse-mosquitto:2.0
    restart: unless-stopped
    user: mosquitto
    command: [sh, /mosquitto/config/start.sh]
    # An account with no password is left out. No port is published, since this one has no TLS.
    environment:
      MQTT_ACCOUNTS: "listener:${MQTT_PASSWORD:-} zigbee2mqtt:${ZIGBEE_MQTT_PASSWORD:-} ${MQTT_DEVICES:-}"
    volumes: ["./mosquitto:/mosquitto/config:ro", "mosquitto:/mosquitto/data"]
  zigbee2mqtt:
    profiles: [zigbee]
    image: ghcr.io/koenkk/zigbee2mqtt:2
    restart: unless-stopped
    depends_on: [mosquitto]
    devices: ["${ZIGBEE_ADAPTER:-/dev/ttyUSB0}:/dev/ttyUSB0"]
    # Its page pairs and removes devices, and asks for no password.
    ports: ["127.0.0.1:8080:8080"]
    environment:
      TZ: ${HARWEB_TIME_ZONE:?}
      ZIGBEE2MQTT_CONFIG_MQTT_SERVER: mqtt://mosquitto:1883
      ZIGBEE2MQTT_CONFIG_MQTT_USER: zigbee2mqtt
      ZIGBEE2MQTT_CONFIG_MQTT_PASSWORD: ${ZIGBEE_MQTT_PASSWORD:-}
      ZIGBEE2MQTT_CONFIG_SERIAL_PORT: /dev/ttyUSB0
      ZIGBEE2MQTT_CONFIG_FRONTEND_ENABLED: "true"
      # With these it says when a device is gone, and when each message was really heard.
      ZIGBEE2MQTT_CONFIG_AVAILABILITY_ENABLED: "true"
      ZIGBEE2MQTT_CONFIG_ADVANCED_LAST_SEEN: ISO_8601
      # The broker queues nothing at QoS 0, so a press during a restart of harweb would be lost.
      ZIGBEE2MQTT_CONFIG_DEVICE_OPTIONS: '{"qos": 1}'
    volumes: ["zigbee2mqtt:/app/data", "/run/udev:/run/udev:ro"]

volumes:
  data:
  mosquitto:
  postgres:
  proxy:
  zigbee2mqtt:

# Put HARWEB_HOST, HARWEB_TIME_ZONE and POSTGRES_PASSWORD in docker/.env; see docs/deployment.md.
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
    command: [caddy, reverse-proxy, --from, "${HARWEB_HOST:?}", --to, "web:8000", --internal-certs]
    ports: ["80:80", "443:443"]
    volumes: [proxy:/data]

volumes:
  data:
  postgres:
  proxy:

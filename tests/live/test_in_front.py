"""Behind Caddy with the compose file's settings, and with PgBouncer before the database."""

import os
import socket
import ssl
import subprocess
import sys
from http.client import HTTPSConnection
from urllib.parse import urlsplit

import psycopg
import pytest

from harweb.bench import processes
from tests import needs
from tests.live.acting import until
from tests.live.composed import DOCKER


@pytest.mark.long
def test_caddy_serves_an_ip_address_that_is_not_its_own(server_env, tmp_path):
    # In a container, the address that people type is the host's, and no name comes with it.
    host, port = "127.0.0.2", processes.free_port()
    local = f"{{\ndefault_bind 127.0.0.1\nhttps_port {port}\nhttp_port {processes.free_port()}\n"
    env = {"HARWEB_HOST": host, "HOME": str(tmp_path), "XDG_DATA_HOME": str(tmp_path)}
    words = [needs.program("caddy"), "run", "--config", tmp_path / "Caddyfile"]

    def sign_in_page():
        root = tmp_path / "caddy/pki/authorities/local/root.crt"
        connection = HTTPSConnection(host)
        try:
            connection.sock = ssl.create_default_context(cafile=root).wrap_socket(
                socket.create_connection(("127.0.0.1", port)), server_hostname=host
            )
            connection.request("GET", "/login/")
            return connection.getresponse().status
        except OSError:
            return None
        finally:
            connection.close()

    with processes.Web(tmp_path, server_env | {"HARWEB_URL": f"https://{host}"}) as web:
        text = (DOCKER / "Caddyfile").read_text().replace("web:8000", web.wait().url)
        (tmp_path / "Caddyfile").write_text(text.replace("{\n", local, 1))
        with processes.Process(words, tmp_path / "caddy.log", env=env):
            assert until(sign_in_page) == 200


@pytest.mark.long
@pytest.mark.parametrize("mode", ["session", "transaction"])
def test_pgbouncer_works_or_is_refused_with_the_cause(server_env, postgres, tmp_path, mode):
    if not postgres:
        needs.missing("the tests are not running on PostgreSQL")
    direct, port = urlsplit(server_env["DATABASE_URL"]), processes.free_port()
    (config := postgres.folder / "pgbouncer.ini").write_text(
        f"[databases]\n* = host=127.0.0.1 port={direct.port} user=harweb\n[pgbouncer]\n"
        f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        f"auth_type = any\npool_mode = {mode}\n"
    )
    config.chmod(0o644)
    url = f"postgres://harweb@127.0.0.1:{port}{direct.path}"
    words = [needs.program("pgbouncer"), *["-u", "nobody"] * (os.geteuid() == 0), config]
    env = server_env | {"DATABASE_URL": url}
    asked = (
        "from django.db import connection as c; k = c.cursor();"
        "k.execute('SHOW idle_in_transaction_session_timeout'); print(k.fetchone())"
    )

    with processes.Process(
        words, tmp_path / "log", lambda: not psycopg.connect(url).close()
    ) as pooler:
        pooler.wait()
        with processes.Web(tmp_path, env) as web:
            if mode == "transaction":
                assert web.child.wait(100) == 2
                assert "pool_mode = session" in web.log.read_text()
                return
            assert web.wait().is_healthy()
        shell = [sys.executable, "-m", "harweb", "shell", "-c", asked]
        assert b"15s" in subprocess.check_output(shell, env=web.how["env"])

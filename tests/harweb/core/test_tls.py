"""Each way out refuses an unknown authority by name, and trusts one that the system trusts."""

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from harweb.alerts.rules.base import Priority
from harweb.alerts.transports.apprise_url import AppriseUrl
from harweb.alerts.transports.base import Message
from harweb.alerts.transports.mail import Mail
from harweb.bench.processes import free_port
from harweb.gateway.client import UnreachableError, Uplink
from harweb.operations import doctor
from tests.receiver import Receiver

MESSAGE = Message(title="A test", body="Nothing is wrong.", priority=Priority.LOW)


def test_an_edge_reaches_a_server_with_the_homes_own_certificate(authority):
    with Receiver(authority.context) as server:
        server.headers = {"Content-Type": "application/json"}
        server.bodies["/api/v1/ingest/"] = {"accepted": 0, "errors": []}
        with pytest.raises(UnreachableError, match=r"certificate is not trusted .*SSL_CERT_FILE"):
            Uplink(server.url, "key").send([])

        authority.install()

        assert (Uplink(server.url, "key").send([]), len(server.got)) == ([], 1)


def test_apprise_reaches_a_service_with_the_homes_own_certificate(authority):
    with Receiver(authority.context) as service:

        def send():
            address = f"jsons://127.0.0.1:{service.server_port}/"
            return AppriseUrl().send(address, MESSAGE, set(), ["127.0.0.1"]).error

        assert send() == "Its certificate is not trusted."
        authority.install()
        assert (send(), len(service.got)) == ("", 1)


class Inbox(list):
    async def handle_DATA(self, server, session, envelope):
        self.append(envelope.rcpt_tos)
        return "250 OK"


@pytest.mark.filterwarnings("ignore:Requiring AUTH", "ignore:Session.login_data")
@pytest.mark.parametrize("starttls", [True, False])
def test_mail_goes_over_tls_and_the_doctor_says_why_it_would_not(authority, settings, starttls):
    how = {"tls_context": authority.context, "require_starttls": True}
    server = Controller(
        inbox := Inbox(),
        "127.0.0.1",
        free_port(),
        authenticator=lambda *given: AuthResult(
            success=given[-1].password == b"a#b", handled=False
        ),
        auth_required=True,
        auth_require_tls=starttls,
        **(how if starttls else {"ssl_context": authority.context}),
    )
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_URL, settings.EMAIL_HOST, settings.EMAIL_PORT = "set", "127.0.0.1", server.port
    settings.EMAIL_USE_TLS, settings.EMAIL_USE_SSL = starttls, not starttls
    settings.EMAIL_HOST_USER, settings.EMAIL_HOST_PASSWORD = "alerts", "wrong"

    def finding():
        return next(doctor.CHECKS["Mail"]())

    server.start()
    try:
        assert "certificate is not trusted" in Mail().send("a@b.example", MESSAGE, set(), []).error
        assert "certificate is not trusted" in finding().text
        authority.install()
        assert (finding().level, "535" in finding().text) == ("failed", True)
        settings.EMAIL_HOST_PASSWORD = "a#b"
        assert (finding().level, inbox) == ("ok", [])
        assert not Mail().send("a@b.example", MESSAGE, set(), []).error
        assert inbox == [["a@b.example"]]
    finally:
        server.stop()

import re
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

from standardwebhooks import Webhook

from harweb.alerts.models import Alert
from harweb.integrations.models import AllowedNetwork
from tests.live.acting import until
from tests.receiver import Receiver

GUIDE = Path(__file__).parents[2] / "docs" / "api.md"


def test_the_guides_examples_run_and_a_nurse_call_claims_the_fall(home, server, monkeypatch):
    AllowedNetwork.objects.create(network="127.0.0.1", reason="The test's receiver")
    monkeypatch.setenv("HARWEB_URL", server.url)
    monkeypatch.setenv("HARWEB_TOKEN", home.bearer(home.staff("manager"))["Authorization"][7:])
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    program = {}

    with Receiver() as receiver:
        monkeypatch.setenv("RECEIVER_URL", f"{receiver.url}/harweb")
        exec("\n".join(re.findall(r"```python\n(.*?)```", GUIDE.read_text(), re.S)), program)
        until(lambda: receiver.got)
    delivery, secret = receiver.got[0], program["webhook"]["secret"]
    program["on_delivery"](delivery.body, dict(delivery.headers))

    assert Webhook(secret).verify(delivery.body, dict(delivery.headers)) == program["fall"]
    assert Alert.objects.get(kind="fall").claimed_by.username == "nurse-call"
    export = program["api"].post(f"residents/{program['resident']['id']}/export/")
    assert sum(name.endswith(".npz") for name in ZipFile(BytesIO(export.content)).namelist()) == 3
    for private in ("Example Resident", secret, program["token"]["key"], program["gateway"]["key"]):
        assert private not in server.log.read_text()

"""What the first release knew only by its English words is given its code."""

from importlib import import_module
from pathlib import Path

from django.apps import apps

from tests.harweb.faults.wiring import circuit
from tests.home import NIGHT


def migration(app, ending):
    [path] = Path(import_module(f"{app}.migrations").__file__).parent.glob(f"*_{ending}.py")
    return import_module(f"{app}.migrations.{path.stem}")


def test_an_old_notice_of_a_change_of_routine_gets_its_topic(home):
    detail = "Night risings: about 4 a night over the last 5 days. Usually 0 to 2."
    times = {"occurred_at": NIGHT, "raised_at": NIGHT}
    home.ward.alerts.create(kind="routine_change", detail=detail, **times)

    migration("harweb.alerts", "alert_topic").fill_topics(apps, None)

    assert home.ward.alerts.get().topic == "night_risings"


def test_a_plug_that_had_tripped_is_marked(home):
    circuit(home, "shelly1", reason="The plug switched itself off on overload", memory={"amps": 0})

    migration("devices", "tripped_plugs").mark_tripped(apps, None)

    assert home.ward.circuits.get().memory == {"amps": 0, "tripped": True}

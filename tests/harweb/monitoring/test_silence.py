from harweb.alerts import timers
from harweb.alerts.models import Alert, Spell
from harweb.board.tiles import Roster
from harweb.monitoring import silence
from harweb.monitoring.sweep import sweep_deadlines
from harweb.residents import admissions
from recognition.models import Stay
from tests.home import IN_BED, NIGHT, acted, later


def headline(now):
    [tile] = Roster(Stay.objects.all(), now=now).tiles(now=now)
    return tile["headline"]


def test_a_silent_tag_shows_as_last_seen_after_30_s_and_alerts_after_15_minutes(home):
    home.act(home.resident(), [IN_BED], later(-20))

    assert headline(later(29)) == "Lying"
    assert headline(later(31)) == "Last seen 31 s ago"
    home.sweep(later(minutes=14, seconds=58))
    assert home.kinds() == []
    home.sweep(later(minutes=15))
    home.sweep(later(minutes=16))
    assert home.kinds() == ["not_monitored"]
    assert headline(later(minutes=16)) == "Not monitored"


def test_heartbeats_alone_leave_the_resident_unmonitored(home):
    home.resident()

    home.sweep(NIGHT, heartbeat=True)

    assert home.kinds() == ["not_monitored"]
    assert headline(NIGHT) == "Not monitored"


def test_a_resident_without_a_sensor_is_not_monitored(home):
    home.resident(signal=None)

    home.sweep(NIGHT)

    assert home.kinds() == ["not_monitored"]


def test_the_alert_falls_quiet_but_stays_when_data_returns(home):
    resident = home.resident()
    home.sweep(NIGHT)

    home.sweep(home.act(resident, [IN_BED]))

    [card] = home.cards(later(30))
    assert (card["over"], card["sounds"], card["state"]) == ("Monitored again", False, "open")


def test_a_dead_gateway_with_30_sensors_is_one_alert_that_lists_who_is_affected(home):
    residents = [home.resident(f"Resident {n}", taught=False) for n in range(30)]
    for resident in residents:
        home.send(resident.sensor, acted([("lying", 3)], NIGHT))

    for minutes in (2, 20, 21):
        home.sweep(later(minutes=minutes), heartbeat=False)

    [card] = home.cards(later(minutes=21))
    assert all(resident.name in card["detail"] for resident in residents)


def test_a_tag_that_stays_silent_after_its_gateway_returns_gets_its_own_alert(home):
    home.act(home.resident(), [IN_BED])
    home.sweep(later(minutes=20), heartbeat=False)

    home.sweep(later(minutes=21))
    home.sweep(later(minutes=23))

    assert home.kinds()[1:] == ["not_monitored"]


def test_a_restart_gives_gateways_time_to_call_before_any_alarm(home):
    resident = home.resident()
    home.sweep(home.act(resident, [IN_BED]))

    sweep_deadlines(now=later(hours=1))
    sweep_deadlines(now=home.act(resident, [("lying", 5)], later(hours=1)))
    sweep_deadlines(now=later(hours=1, seconds=10))

    assert not Alert.objects.exists()


def test_a_clock_that_runs_fast_does_not_keep_a_tag_looking_fresh(home):
    resident = home.resident()

    home.send(resident.sensor, acted([("lying", 5)], later(20)), now=NIGHT)

    assert headline(later(31)) == "Last seen 31 s ago"


def test_someone_who_was_discharged_raises_nothing(home):
    resident = home.resident()
    admissions.discharge(resident, now=home.act(resident, [IN_BED]))

    home.sweep(later(hours=1))

    assert home.kinds() == []


def test_a_discharge_during_an_outage_calls_nobody_to_the_empty_room(home):
    resident = home.resident()
    home.act(resident, [IN_BED])
    home.sweep(later(minutes=20), heartbeat=False)

    admissions.discharge(resident, now=later(minutes=21))

    assert home.kinds() == ["gateway_offline"]


def test_a_whole_home_falls_silent_a_few_at_a_sweep_and_is_seen_again_in_one(home, monkeypatch):
    for module in (silence, timers):
        monkeypatch.setattr(module, "SILENCES_AT_ONCE", 2)
    residents = [home.resident(taught=False) for _ in range(5)]
    silent = Spell.objects.filter(kind="unmonitored", ended_at=None)

    def be_seen(start):
        for resident in residents:
            home.act(resident, [IN_BED], start)

    be_seen(later(-20))
    counts = [home.sweep(later(seconds)) or silent.count() for seconds in (60, 61, 62)]
    assert counts == [2, 4, 5]
    assert {(NIGHT - spell.started_at).seconds < 5 for spell in silent} == {True}

    be_seen(later(100))
    home.sweep(later(120))
    assert not silent.all()

    for seconds in range(3):
        home.sweep(later(seconds, minutes=20))
    assert home.kinds() == ["not_monitored"] * 5

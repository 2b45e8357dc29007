import json

from pipeline.phrases import in_words, say
from pipeline.reasons import REASONS


def test_a_stored_phrase_is_put_into_the_readers_words():
    stored = json.loads(json.dumps(say("low_battery", percent=9.6)))
    german = {REASONS["low_battery"]: "Batterie: %(percent).0f%%"}

    assert in_words(stored, REASONS) == "Its battery is down to 10%"
    assert in_words(stored, REASONS, german.__getitem__) == "Batterie: 10%"


def test_a_devices_own_text_is_shown_as_it_is():
    phrase = [say("meter_silent"), "", ["100%(x)s lost"]]

    assert in_words(phrase, REASONS) == "Its meter is silent. 100%(x)s lost."

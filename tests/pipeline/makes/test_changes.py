from pipeline.makes.changes import Memory
from pipeline.makes.mapping import Mapping, Message
from pipeline.rooms.states import Said

BUTTON = Mapping("hub/up", "button", on=("1",), events=True, id_field="pid")


def test_copies_are_one_press_but_a_button_that_has_restarted_can_use_its_id_again():
    memory, press = Memory(), Message("1", event_id="1")

    def calls(now_s):
        return memory.hear(BUTTON, "button", press, replayed=False, now_s=now_s) == Said.ON

    assert [now_s for now_s in (1000, 1005, 1400, 1800, 90_000) if calls(now_s)] == [1000, 90_000]

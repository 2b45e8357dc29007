from pipeline.rooms.whereabouts import Device, Event, Whereabouts

S = 1_000_000


def test_leaving_a_sound_mat_is_known_within_five_seconds():
    mat, room = [Device("mat", "bed", "bedroom")], Whereabouts()
    room.step(mat, [Event(0, "mat", True), Event(900 * S, "mat", False)], 900 * S)

    assert room.where == "in_bed"
    assert room.due_us < 905 * S
    assert [verdict.where for verdict in room.step(mat, [], room.due_us)] == ["in_room"]

"""What can raise an alert, and when. Nothing here touches the database.

A rule declares all about itself. To add one, write it in a file here, and list it in `RULES`.
"""

from harweb.alerts.rules import doubts, exits, falls, rooms, rounds, ward, watching

RULES = {
    rule.name: rule
    for rule in (
        exits.SITTING_UP,
        exits.BED_EXIT,
        exits.CHAIR_EXIT,
        exits.NOT_BACK,
        doubts.LOOK_IN,
        falls.FALL,
        falls.POSSIBLE_FALL,
        falls.STILL_DOWN,
        rooms.CALL,
        rooms.LONG_IN_BATHROOM,
        rooms.LEFT_ROOM,
        rooms.EXIT_DOOR,
        rooms.NO_SIGN_OF_LIFE,
        watching.NO_MOVEMENT,
        watching.NOT_REPOSITIONED,
        watching.UNUSUAL,
        watching.NOT_MONITORED,
        rounds.CHECK,
        rounds.CHECK_UNMONITORED,
        rounds.REPOSITIONING,
        rounds.OBSERVATION,
        ward.GATEWAY_OFFLINE,
        ward.POWER_FAULT,
        ward.DEVICE_FAULT,
        ward.ROUTINE_CHANGE,
        ward.UNUSUAL_NIGHT,
        ward.SEEN_WHILE_AWAY,
        ward.COLLEAGUE_NEEDED,
    )
}
PLAN_RULES = tuple(rule for rule in RULES.values() if rule.presets)

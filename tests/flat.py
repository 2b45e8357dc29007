"""A room with sensors that speak only when something changes."""

from datetime import timedelta

from harweb.monitoring import quiet_rooms
from tests.home import NIGHT


class Flat:
    """A resident with a starter kit, in bed since `NIGHT`."""

    def __init__(self, home, mat=True):
        self.home, self.now = home, NIGHT
        self.resident = home.resident(signal=None)
        self.room = room = self.resident.stay.room
        self.motion, self.bathroom = home.fit(room, "motion"), home.fit(room, "motion", "bathroom")
        self.door, self.button = home.fit(room, "door"), home.fit(room, "button")
        for sensor in (self.motion, self.bathroom, self.door, self.button):
            self.says(sensor, "off")
        if mat:
            self.mat = home.fit(room, "bed")
            self.says(self.mat, "on")

    def says(self, sensor, state, after_s=0, **more):
        self.now += timedelta(seconds=after_s)
        self.home.switch(sensor, state, self.now, **more)

    def wait(self, seconds, heartbeat=True):
        """Let time pass. Only the rooms are looked at on the way, which is quicker."""
        end = self.now + timedelta(seconds=seconds)
        while (step := self.now + timedelta(seconds=40)) < end:
            if heartbeat:
                self.home.gateway.seen_at = step
                self.home.gateway.save(update_fields=["seen_at"])
            quiet_rooms.check_rooms(now=step)
            self.now = step
        self.now = end
        self.home.sweep(end, heartbeat)

    @property
    def tile(self):
        return self.home.tile(self.resident, self.now)

    def gets_up(self):
        self.says(self.mat, "off", 1)
        self.says(self.motion, "on", 1)
        self.wait(4)

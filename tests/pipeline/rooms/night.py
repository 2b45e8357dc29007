"""A room, for tests of the method."""

from pipeline.rooms.whereabouts import Device, Event, Whereabouts

S = 1_000_000
MINUTE, HOUR = 60, 3600
DEVICES = {
    "mat": ("bed", "bedroom"),
    "mat2": ("bed", "bedroom"),
    "chair": ("chair", "bedroom"),
    "pir": ("motion", "bedroom"),
    "radar": ("presence", "bedroom"),
    "door": ("door", "bedroom"),
    "fall": ("fall", "bedroom"),
    "button": ("button", "bedroom"),
    "wc": ("motion", "bathroom"),
    "wc_door": ("door", "bathroom"),
    "wc_radar": ("presence", "bathroom"),
    "hall": ("motion", "elsewhere"),
    "kitchen": ("motion", "elsewhere"),
    "flush": ("contact", "bathroom"),
    "front": ("door", "exit"),
}
KIT, NO_MAT, FLAT = "mat pir wc door", "pir wc door", "pir wc wc_door hall front"


class Night:
    """A room, played in seconds. Its devices start off."""

    def __init__(self, names, *, say_off=True):
        self.state, self.now_s, self.verdicts, self.staff = Whereabouts(), 0, [], False
        self.use(names)
        if say_off:
            self.send(*((name, False) for name in names.split()))

    def use(self, names):
        self.devices = [Device(name, *DEVICES[name]) for name in names.split()]
        return self.send()

    def send(self, *changes):
        now_us = self.now_s * S
        events = [Event(now_us, *change) for change in changes]
        company = [(now_us, now_us + 1)] if self.staff else []
        self.verdicts += self.state.step(self.devices, events, now_us, company=company)
        return self

    def on(self, name):
        return self.send((name, True))

    def off(self, name):
        return self.send((name, False))

    def wait(self, seconds):
        self.now_s += seconds
        return self.send()

    def fire(self, *names):
        for name in names:
            self.on(name).wait(2).off(name).wait(3)
        return self

    def chatter(self, name):
        return self.fire(*[name] * 8)

    @property
    def says(self):
        return ("" if self.state.sure else "probably ") + self.state.where

    @property
    def exits(self):
        pairs = zip(self.verdicts, self.verdicts[1:], strict=False)
        return [now.time_us / S for was, now in pairs if was.where == "in_bed" != now.where]

"""A sensor tag packs its sample into its EPC, which therefore changes with every read."""

from typing import Annotated, Self

import msgspec

from pipeline.errors import InputError
from pipeline.options import parse_options

WISP_5 = "prefix=0b x=3 y=1 z=5 width=2 zero=128 per_g=64 id=10 id_width=2"
Place = Annotated[int, msgspec.Meta(ge=0, le=61)]


class Layout(msgspec.Struct, frozen=True):
    """Places count bytes from 0. Each axis is an unsigned big-endian number."""

    x: Place
    y: Place
    z: Place
    width: Annotated[int, msgspec.Meta(ge=1, le=4)]
    zero: Annotated[float, msgspec.Meta(ge=0, le=2**32)]
    per_g: Annotated[float, msgspec.Meta(ge=1, le=2**32)]
    id: Place
    id_width: Annotated[int, msgspec.Meta(ge=1, le=16)]
    prefix: Annotated[str, msgspec.Meta(pattern=r"^([0-9a-f]{2})*$")] = ""
    flip: Annotated[str, msgspec.Meta(pattern=r"^[xyz]*$")] = ""
    """The axes that point the other way from harweb's."""

    @classmethod
    def parse(cls, text: str) -> Self:
        words = text.lower().replace(",", " ").split()
        if not all("=" in word for word in words):
            raise InputError(f"Write the layout like {WISP_5}.")
        return parse_options(dict(word.split("=", 1) for word in words), cls)

    def decode(self, epc: bytes) -> tuple[str, list[float]] | None:
        """Return the tag's id in hex and its acceleration in g, or None for another kind of tag."""
        places = {"x": self.x, "y": self.y, "z": self.z}
        needed = max(max(places.values()) + self.width, self.id + self.id_width)
        if len(epc) < needed or not epc.hex().startswith(self.prefix):
            return None
        return epc[self.id : self.id + self.id_width].hex(), [
            (int.from_bytes(epc[at : at + self.width]) - self.zero)
            / (-self.per_g if axis in self.flip else self.per_g)
            for axis, at in places.items()
        ]

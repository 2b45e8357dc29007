"""A stand-in for an ESPHome device on loopback, which speaks its native API, plain or encrypted."""

import base64
import socket
import struct
from contextlib import suppress
from threading import Lock, Thread

from aioesphomeapi import api_pb2 as api
from aioesphomeapi.core import MESSAGE_TYPE_TO_PROTO
from noise.connection import NoiseConnection

NUMBERS = {kind: number for number, kind in MESSAGE_TYPE_TO_PROTO.items()}
FALL, BED, CALL = 1, 2, 3
ENTITIES = [
    api.ListEntitiesBinarySensorResponse(key=FALL, object_id="falling_information", name="Fall"),
    api.ListEntitiesBinarySensorResponse(key=BED, object_id="bed_occupied_left", name="Left"),
    api.ListEntitiesEventResponse(key=CALL, object_id="call", name="Call", event_types=["press"]),
    api.ListEntitiesBinarySensorResponse(key=4, object_id="status", entity_category=2),
    api.ListEntitiesSensorResponse(key=5, object_id="illuminance", name="Light"),
]


class StandIn:
    def __init__(self, key=""):
        self.key, self.states, self.lock = key, {FALL: False, BED: True}, Lock()
        self.server = socket.create_server(("127.0.0.1", 0))
        self.port, self.peer, self.noise = self.server.getsockname()[1], None, None
        Thread(target=self._serve, daemon=True).start()

    def close(self):
        self.server.shutdown(socket.SHUT_RDWR)
        self.server.close()
        self.hang_up()

    def hang_up(self):
        with suppress(OSError, AttributeError):
            self.peer.shutdown(socket.SHUT_RDWR)

    def set(self, key, state):
        self.states[key] = state
        self.send(api.BinarySensorStateResponse(key=key, state=state, missing_state=state is None))

    def press(self):
        self.send(api.EventResponse(key=CALL, event_type="press"))

    def send(self, message):
        """Every number and length here is below 128, and so is a varint of one byte."""
        number, body = NUMBERS[type(message)], message.SerializeToString()
        with self.lock:
            if self.key:
                self._frame(self.noise.encrypt(struct.pack(">HH", number, len(body)) + body))
            else:
                self.peer.sendall(bytes([0, len(body), number]) + body)

    def _frame(self, body):
        self.peer.sendall(struct.pack(">BH", 1, len(body)) + body)

    def _serve(self):
        with suppress(OSError):
            while True:
                self.peer, _ = self.server.accept()
                with self.peer, self.peer.makefile("rb") as stream, suppress(OSError, struct.error):
                    for number, _ in (self._encrypted if self.key else self._plain)(stream):
                        self._answer(MESSAGE_TYPE_TO_PROTO[number])

    def _plain(self, stream):
        while True:
            _, length, number = struct.unpack("BBB", stream.read(3))
            yield number, stream.read(length)

    def _encrypted(self, stream):
        def frame():
            mark, length = struct.unpack(">BH", stream.read(3))
            if mark != 1:
                self._frame(b"\x01Bad indicator byte")
                raise ConnectionError
            return stream.read(length)

        self.noise = noise = NoiseConnection.from_name(b"Noise_NNpsk0_25519_ChaChaPoly_SHA256")
        noise.set_as_responder()
        noise.set_psks(base64.b64decode(self.key))
        noise.set_prologue(b"NoiseAPIInit\0\0" + frame())
        noise.start_handshake()
        self._frame(b"\x01bedside\0")
        greeting = frame()[1:]
        try:
            noise.read_message(greeting)
        except Exception:
            self._frame(b"\x01Handshake MAC failure")
            return
        self._frame(b"\0" + noise.write_message())
        while True:
            plain = noise.decrypt(frame())
            yield int.from_bytes(plain[:2]), plain[4:]

    def _answer(self, asked):
        own = {"name": "bedside", "mac_address": "A0:B7:65:00:00:01", "model": "esp32"}
        answers = {
            api.HelloRequest: [api.HelloResponse(api_version_major=1, api_version_minor=10)],
            api.AuthenticationRequest: [api.AuthenticationResponse()],
            api.PingRequest: [api.PingResponse()],
            api.DeviceInfoRequest: [api.DeviceInfoResponse(**own)],
            api.ListEntitiesRequest: [*ENTITIES, api.ListEntitiesDoneResponse()],
        }
        for answer in answers.get(asked, ()):
            self.send(answer)
        if asked is api.SubscribeStatesRequest:
            for key, state in self.states.items():
                self.set(key, state)

"""Pushes that a test sends itself, to a page of `page_server`."""

import json

from django.utils import timezone

from harweb.board.state import View, live_state


class Pushes:
    """Stands in for a page's socket, so that a state arrives exactly when the test says."""

    def __init__(self, page, ward):
        self.page, self.view, self.replies = page, View((ward.pk,), ward.pk), []
        page.route_web_socket("**/ws/wards/**", self._opened)

    def _opened(self, socket):
        self.socket = socket
        socket.on_message(lambda reply: self.replies.append(json.loads(reply)))

    def goto(self, url):
        self.socket = None
        self.page.goto(url)
        while not self.socket:
            self.page.wait_for_timeout(10)

    def state(self):
        return live_state(self.view, now=timezone.now()) | {"trouble": ""}

    def send(self, **changes):
        count = len(self.replies)
        self.socket.send(json.dumps(self.state() | changes))
        while len(self.replies) == count:
            self.page.wait_for_timeout(10)

"""Twice is once: a form that is sent again gets the first answer, and its view does not run.

Django masks the CSRF token anew for each page. So the same token with the same values is the same
form on the same page, and a form needs nothing but ``{% csrf_token %}`` to be covered.
"""

from base64 import urlsafe_b64encode
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from hashlib import sha256
from time import monotonic, sleep

import msgspec
from cryptography.fernet import Fernet
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext, gettext_lazy

from harweb.core.limits import DATABASE_DOWN
from harweb.core.middleware import is_for_a_page
from harweb.forms.models import Submission
from harweb.forms.problems import problem

# An answer may show a key, which whoever next uses that browser must not get by reloading.
ANSWER_LASTS = timedelta(minutes=10)
WAIT_S = 20
SENT = gettext_lazy("This was sent already")


class Answer(msgspec.Struct):
    status: int
    headers: dict[str, str]
    cookies: list[str]
    content: bytes

    @classmethod
    def of(cls, response: HttpResponse) -> "Answer":
        cookies = [cookie.OutputString() for cookie in response.cookies.values()]
        return cls(response.status_code, dict(response.headers), cookies, response.content)

    def response(self) -> HttpResponse:
        response = HttpResponse(self.content, status=self.status, headers=self.headers)
        for cookie in self.cookies:
            response.cookies.load(cookie)
        return response


class OnceMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if not (is_for_a_page(request.path) and request.POST.get("csrfmiddlewaretoken")):
            return self.get_response(request)
        # The key is made of what was sent and is never stored, so no database or backup can be read
        # for the names and secrets in an answer.
        key = _key_of(request)
        cipher, digest = Fernet(urlsafe_b64encode(key)), sha256(key).hexdigest()
        row, deadline = Submission.objects.filter(pk=digest), monotonic() + WAIT_S
        while monotonic() < deadline:
            first, is_new = row.get_or_create(digest=digest, defaults={"sent_at": timezone.now()})
            if is_new:
                return self._answer(request, first, cipher)
            if first.sent_at < timezone.now() - ANSWER_LASTS or first.answer == b"":
                return problem(
                    request, 409, str(SENT), gettext("It has not been done a second time.")
                )
            if first.answer:
                packed = cipher.decrypt(bytes(first.answer))
                return msgspec.msgpack.decode(packed, type=Answer).response()
            sleep(0.1)
        return problem(
            request, 409, str(SENT), gettext("It is still being worked on. Look again in a minute.")
        )

    def _answer(self, request: HttpRequest, first: Submission, cipher: Fernet) -> HttpResponse:
        session = request.session.session_key
        response = self.get_response(request)
        # A new session's cookie is set further out, so a copy of this answer would lack it.
        signed_in = request.session.session_key not in (None, session)
        # What the view did is done, and must not be reported as a failure.
        with suppress(*DATABASE_DOWN):
            if response.status_code >= 400 or response.streaming or signed_in:
                first.delete()
            else:
                first.answer = cipher.encrypt(msgspec.msgpack.encode(Answer.of(response)))
                first.save(update_fields=["answer"])
        return response


def _key_of(request: HttpRequest) -> bytes:
    files = [(file.name, file.size) for _, own in request.FILES.lists() for file in own]
    sender = request.user.pk, request.COOKIES.get(settings.CSRF_COOKIE_NAME)
    sent = repr((sender, request.get_full_path(), sorted(request.POST.lists()), files))
    return salted_hmac("submission", sent, algorithm="sha256").digest()


def expire(*, now: datetime) -> None:
    """Drop old answers, and forget a form once the session that sent it has surely ended."""
    session_lasts = timedelta(seconds=settings.SESSION_COOKIE_AGE)
    Submission.objects.filter(sent_at__lt=now - session_lasts).delete()
    Submission.objects.filter(sent_at__lt=now - ANSWER_LASTS).exclude(answer=b"").update(answer=b"")

"""Email, through the server that EMAIL_URL names. No user chooses that, so it needs no guard."""

from smtplib import SMTPNotSupportedError, SMTPRecipientsRefused, SMTPResponseException

from django.core.exceptions import ValidationError
from django.core.mail import EmailMessage, get_connection
from django.core.validators import validate_email

from harweb.alerts.rules.base import Priority
from harweb.alerts.transports.base import Message, Outcome
from harweb.core import outbound
from pipeline.errors import InputError

URGENT = {"Importance": "high", "X-Priority": "1"}


class Mail:
    def takes(self, address: str) -> bool:
        return True

    def shown(self, address: str) -> str:
        return address

    def check(self, address: str) -> None:
        try:
            validate_email(address)
        except ValidationError as error:
            raise InputError("Give one email address, or a URL such as ntfys://topic.") from error

    def send(
        self, address: str, message: Message, reached: set[str], allowed: list[str]
    ) -> Outcome:
        headers = URGENT if message.priority == Priority.HIGH else {}
        try:
            EmailMessage(message.title, message.body, to=[address], headers=headers).send()
        except SMTPRecipientsRefused as error:
            [(code, words)] = error.recipients.values()
            return Outcome(_refusal(code, words), permanent=code >= 500)
        except SMTPResponseException as error:
            return Outcome(_refusal(error.smtp_code, error.smtp_error))
        except OSError as error:
            return Outcome(f"The mail server took no message. {outbound.cause_of(error)}")
        return Outcome()


def trouble() -> str:
    """Connect and sign in to the mail server, and say what went wrong, if anything."""
    try:
        with get_connection():
            return ""
    except SMTPResponseException as error:
        return _refusal(error.smtp_code, error.smtp_error)
    except SMTPNotSupportedError:
        return "The mail server does not offer the encryption or the sign-in that was asked for."
    except OSError as error:
        return f"The mail server cannot be used. {outbound.cause_of(error)}"


def _refusal(code: int, words: bytes | str) -> str:
    text = words.decode(errors="replace") if isinstance(words, bytes) else words
    return f"The mail server answered: {code} {text}"

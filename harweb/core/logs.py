"""Keep secrets and residents' details out of the log, whatever an error quotes."""

import logging
import re

_SECRET = re.compile(
    r"\b(?:hw[gst]|whsec)_[\w+/=-]{20,}"  # keys
    r"|(?<=/api/v1/phone/)\S+"  # a phone's key, even if mistyped
    r"|(?<=/password/set/)\S+"  # links that set a password
    r"|(?<=://)[^\s/@]+(?=@)"  # passwords in addresses
    r"|(?<=DETAIL:)[^\n]*"  # PostgreSQL quotes the row that it refused
)


class Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return _SECRET.sub("[withheld]", super().format(record))

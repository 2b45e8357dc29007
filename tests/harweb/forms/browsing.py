"""Read a page's forms, and send them as a browser would."""

from contextlib import contextmanager
from dataclasses import dataclass, field
from html.parser import HTMLParser
from urllib.parse import urljoin

from django.db import connection
from django.test import Client


@dataclass
class Form:
    action: str
    values: dict = field(default_factory=dict)
    """What would be sent untouched: a list for each name."""
    inputs: dict = field(default_factory=dict)
    """The attributes of each field that can be edited, with its ``options`` if it has some."""
    buttons: list = field(default_factory=list)

    def send(self, client, button=0, **changes):
        if isinstance(button, str):
            button = [each["text"].strip() for each in self.buttons].index(button)
        tapped = self.buttons[button]
        own = {tapped["name"]: tapped.get("value", "")} if "name" in tapped else {}
        url = urljoin(self.action, tapped.get("formaction", ""))
        return client.post(url, self.values | own | changes)


class _Reader(HTMLParser):
    def __init__(self, url):
        super().__init__()
        self.url, self.forms, self.form, self.select, self.inside = url, [], None, None, None

    def handle_starttag(self, tag, attrs):
        attrs = {name: value or "" for name, value in attrs}
        name, kind = attrs.get("name"), attrs.get("type", tag)
        if tag == "form" and attrs.get("method") == "post":
            self.forms.append(form := Form(urljoin(self.url, attrs.get("action", ""))))
            self.form = form
        elif not (form := self.form) or "disabled" in attrs or "__prefix__" in (name or ""):
            return
        elif kind in ("button", "submit"):
            form.buttons.append(
                button := attrs | {"text": attrs.get("value", "") * (tag != "button")}
            )
            self.inside = button if tag == "button" else None
        elif tag == "option" and self.select:
            form.inputs[self.select]["options"].append(attrs["value"])
            if "selected" in attrs or not form.values[self.select]:
                form.values[self.select] = [attrs["value"]]
        elif name and tag in ("input", "select", "textarea"):
            values = form.values.setdefault(name, [])
            if kind != "hidden":
                form.inputs.setdefault(name, attrs | {"type": kind, "options": []})
            if kind in ("checkbox", "radio"):
                form.inputs[name]["options"].append(attrs.get("value", "on"))
                values += [attrs.get("value", "on")] * ("checked" in attrs)
            elif tag == "select":
                self.select = name
            elif kind != "file":
                values.append(attrs.get("value", ""))
                self.inside = name if tag == "textarea" else None

    def handle_data(self, text):
        if isinstance(self.inside, dict):
            self.inside["text"] += text
        elif self.inside:
            self.form.values[self.inside] = [text.removeprefix("\n")]

    def handle_endtag(self, tag):
        if tag in ("button", "textarea", "select"):
            self.inside = self.select = None
        elif tag == "form":
            self.form = None


def forms_of(page):
    """Return a page's own forms that change something, which leaves out signing out."""
    reader = _Reader(page.wsgi_request.get_full_path())
    reader.feed("" if page.streaming else page.content.decode(errors="replace"))
    return [form for form in reader.forms if not form.action.endswith("/logout/")]


def form_at(client, url):
    return forms_of(client.get(url))[-1]


def browser(user):
    (client := Client(enforce_csrf_checks=True)).force_login(user)
    return client


@contextmanager
def writes():
    """Collect the statements that changed a row of the home's own."""
    seen = []

    def note(execute, sql, params, many, context):
        result = execute(sql, params, many, context)
        changed = sql.startswith(("UPDATE", "DELETE")) and context["cursor"].rowcount > 0
        is_own = "submissions_" not in sql and "django_session" not in sql
        if is_own and (changed or sql.startswith("INSERT")):
            seen.append(sql)
        return result

    with connection.execute_wrapper(note):
        yield seen

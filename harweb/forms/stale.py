"""A form that was opened before a colleague saved does not undo their work.

Call one of these on a form as soon as it has its fields, before `is_valid`.
"""

from typing import Any, TypeVar

from django import forms
from django.http import QueryDict
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

F = TypeVar("F", bound=forms.BaseForm)

OVERTAKEN = gettext_lazy(
    "Someone else changed this while you had it open, so yours is not saved yet. The form now "
    "holds their changes and yours. Check it, and save again."
)


def editing(form: F) -> F:
    """Guard a form whose initial values are what is stored now.

    Each field carries the value that it was opened with. One that its sender left alone takes what
    is stored now. If both people made changes, the form is refused once, and shows them together.
    """
    stored = [field for field in form if _is_stored(field)]
    for field in stored:
        field.field.show_hidden_initial = True
    if not form.is_bound:
        return form
    form.data = data = _editable(form.data)
    # A list that was empty leaves no hidden input behind.
    opened = any(name.startswith("initial-") for name in data)
    theirs = [field for field in stored if opened and _changed_since(field)]
    mine = [field for field in stored if opened and field._has_changed()]  # type: ignore[attr-defined]
    lost = [field for field in theirs if field.field.has_changed(field.initial, field.data)]
    for field in lost:
        if field not in mine:
            _put(data, field.html_name, field.field.widget, _initial(field))
    for field in stored:
        _put(data, field.html_initial_name, field.field.hidden_widget(), _initial(field))
    if lost and mine:
        form.add_error(None, str(OVERTAKEN))
        for field in lost:
            note = (
                _("They chose: %(value)s") % {"value": _in_words(field)}
                if field in mine
                else _("Changed by them")
            )
            form.add_error(field.name, note)
    return form


def replacing(form: F, current: object, words: str) -> F:
    """Guard a form that replaces ``current`` with something new. ``words`` say what it is now."""
    digest = salted_hmac("replacing", repr(current), algorithm="sha256").hexdigest()
    form.fields["replaces"] = forms.CharField(
        initial=digest, required=False, widget=forms.HiddenInput
    )
    if form.is_bound:
        form.data = data = _editable(form.data)
        seen, data["replaces"] = data.get("replaces", digest), digest
        if seen != digest:
            form.add_error(
                None,
                _(
                    "Someone else changed this while you had it open. %(words)s Yours is not "
                    "saved yet: send it again if it should replace theirs."
                )
                % {"words": words},
            )
    return form


def _is_stored(field: forms.BoundField) -> bool:
    # A stored password must never reach the page.
    is_secret = isinstance(field.field.widget, forms.PasswordInput)
    return field.name in field.form.initial and not (is_secret or field.field.disabled)


def _initial(field: forms.BoundField) -> Any:
    return field.field.prepare_value(field.initial)


def _changed_since(field: forms.BoundField) -> bool:
    hidden = field.field.hidden_widget()
    seen = hidden.value_from_datadict(field.form.data, field.form.files, field.html_initial_name)
    return field.field.has_changed(field.initial, seen)


def _editable(data: Any) -> QueryDict:
    copy = QueryDict(mutable=True)
    copy.update(data)
    return copy


def _put(data: QueryDict, name: str, widget: forms.Widget, value: Any) -> None:
    if isinstance(widget, forms.MultiWidget):
        for index, part in enumerate(widget.decompress(value) or []):
            _put(data, f"{name}_{index}", widget.widgets[index], part)
    else:
        values = value if isinstance(value, list) else [value]
        data.setlist(name, ["" if each is None else each for each in values])


def _in_words(field: forms.BoundField) -> str:
    value = _initial(field)
    if isinstance(value, bool):
        return _("Yes") if value else _("No")
    if isinstance(widget := field.field.widget, forms.widgets.ChoiceWidget):
        return ", ".join(str(o["label"]) for o in widget.options("", value) if o["selected"])
    return "\N{EN DASH}" if value in (None, "") else str(value)

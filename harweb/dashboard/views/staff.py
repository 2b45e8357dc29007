"""A ward's staff, and API tokens."""

from typing import Any, cast

from django import forms
from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from harweb.access import staff
from harweb.access.models import Membership
from harweb.access.rights import RIGHTS, SCOPE_WORDS, Right, rights_of
from harweb.accounts.models import Role, User
from harweb.accounts.views import site_address
from harweb.dashboard.forms import MomentField, form_page, refusals_as_messages, refusals_on
from harweb.dashboard.scope import Request, find, find_ward
from harweb.forms.asking import ask_first
from harweb.forms.stale import editing

QUESTIONS = {
    "revoke": (
        "Remove {who} from {ward}?",
        "They stop seeing its residents and hearing its alerts at once.",
        "Remove from ward",
    ),
    "close": (
        "Close the account of {who}?",
        "They are signed out everywhere, and any password link of theirs stops working.",
        "Close account",
    ),
}


class GrantForm(forms.Form):
    username = forms.CharField(max_length=150)
    expires_at = MomentField(
        label="Access ends", required=False, help_text="For agency staff. Empty means never."
    )


class InviteForm(GrantForm):
    name = forms.CharField(max_length=150)
    email = forms.EmailField(required=False, help_text="For the invitation, and password resets.")
    role = forms.ChoiceField(choices=[(role, role.label) for role in staff.INVITED_ROLES])
    field_order = ["name", "username", "email", "role"]


class TokenForm(forms.Form):
    name = forms.CharField(label="What it is for", max_length=100)
    user = forms.ModelChoiceField[User](None, label="Acts as", empty_label=None)
    scopes = forms.MultipleChoiceField(
        label="It may", widget=forms.CheckboxSelectMultiple, initial=[Right.VIEW_RESIDENTS]
    )
    read_only = forms.BooleanField(label="Only to read", required=False)
    days = forms.IntegerField(
        label="Expires after (days)", min_value=1, max_value=staff.LONGEST_TOKEN.days, initial=365
    )

    def __init__(self, data: Any, by: User) -> None:
        super().__init__(data)
        cast(Any, self.fields["user"]).queryset = staff.token_holders(by)
        own = [(right, words) for right, words in SCOPE_WORDS.items() if right in RIGHTS[by.role]]
        cast(Any, self.fields["scopes"]).choices = own


@require_GET
def page(request: Request, ward_id: int) -> HttpResponse:
    ward = find_ward(request, ward_id, Right.MANAGE_STAFF)
    context = {
        "members": staff.MEMBERS.filter(ward=ward).order_by("-user__is_active", "user__first_name"),
        "managed": set(staff.managed_by(request.user).values_list("pk", flat=True)),
        "now": timezone.now(),
    }
    return render(request, "access/staff.html", context)


@require_http_methods(["GET", "POST"])
def invite(request: Request, ward_id: int) -> HttpResponse:
    ward, now = find_ward(request, ward_id, Right.MANAGE_STAFF), timezone.now()
    form = InviteForm(request.POST or None)
    if form.is_valid():
        with refusals_on(form):
            member = staff.invite(ward, **form.cleaned_data, by=request.user, now=now)
            if member.user.role == Role.INTEGRATION:
                messages.success(request, f"{member.user} is added. Next, issue it a token.")
                return redirect("tokens")
            return _show_link(request, member)
    lead = "They get a link with which to choose a password. An integration gets a token instead."
    return form_page(request, form, f"Invite someone to {ward}", lead, "Invite")


def _show_link(request: Request, member: Membership) -> HttpResponse:
    link = staff.password_link(member, site_address(request), by=request.user, now=timezone.now())
    sent = staff.mail_link(member.user, link)
    context = {
        "title": f"Password link for {member.user}",
        "lead": f"It is on its way to {member.user.email}."
        if sent
        else "No email was sent: hand it over yourself.",
        "secret": link,
        "note": "It works once, within three days.",
        "back": reverse("staff", args=[member.ward_id]),
    }
    return render(request, "access/secret.html", context)


@require_http_methods(["GET", "POST"])
def grant(request: Request, ward_id: int) -> HttpResponse:
    ward = find_ward(request, ward_id, Right.MANAGE_STAFF)
    username = request.GET.get("username", "").replace("\0", "")
    ends = staff.MEMBERS.filter(ward=ward, user__username=username).values_list(
        "expires_at", flat=True
    )
    form = GrantForm(
        request.POST or None, initial={"username": username, "expires_at": ends.first()}
    )
    if editing(form).is_valid():
        with refusals_on(form):
            staff.grant(ward, **form.cleaned_data, by=request.user, now=timezone.now())
            return redirect("staff", ward.pk)
    lead = "For someone who has an account already."
    return form_page(request, form, f"Grant access to {ward}", lead, "Grant")


@require_POST
def change(request: Request, membership_id: int) -> HttpResponse:
    member, now = (
        find(request, staff.MEMBERS.all(), membership_id, Right.MANAGE_STAFF),
        timezone.now(),
    )
    verb, back = request.POST.get("do", ""), reverse("staff", args=[member.ward_id])
    if verb in QUESTIONS:
        words = (text.format(who=member.user, ward=member.ward) for text in QUESTIONS[verb])
        if question := ask_first(request, *words, back=back):
            return question
    with refusals_as_messages(request):
        match verb:
            case "link":
                return _show_link(request, member)
            case "revoke":
                staff.revoke(member, by=request.user, now=now)
            case "close" | "reopen":
                staff.set_active(member, verb == "reopen", by=request.user, now=now)
    return redirect(back)


@require_http_methods(["GET", "POST"])
def tokens(request: Request) -> HttpResponse:
    if Right.MANAGE_STAFF not in rights_of(request.user):
        raise Http404
    form, now = TokenForm(request.POST or None, request.user), timezone.now()
    if form.is_valid():
        with refusals_on(form):
            token, key = staff.issue_token(**form.cleaned_data, by=request.user, now=now)
            shown = {"title": f"Token: {token}", "secret": key, "back": request.path}
            note = "Copy it now: it is not shown again."
            return render(request, "access/secret.html", shown | {"note": note})
    listed = staff.tokens_of(request.user).select_related("user").order_by("-pk")
    return render(request, "access/tokens.html", {"form": form, "tokens": listed, "now": now})


@require_POST
def revoke_token(request: Request, token_id: int) -> HttpResponse:
    if Right.MANAGE_STAFF not in rights_of(request.user):
        raise Http404
    token = get_object_or_404(staff.tokens_of(request.user), pk=token_id)
    back, loss = reverse("tokens"), "Any program that uses it stops working until it has a new one."
    if question := ask_first(request, f"Revoke the token {token}?", loss, "Revoke", back=back):
        return question
    staff.revoke_token(token, by=request.user, now=timezone.now())
    return redirect("tokens")

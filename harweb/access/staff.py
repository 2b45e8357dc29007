"""Invite staff, grant them wards, and issue tokens. Nobody can give more than they have."""

import logging
from collections.abc import Collection
from datetime import datetime, timedelta

from django.core.exceptions import ValidationError
from django.core.mail import send_mail
from django.db import transaction
from django.db.models import Q, QuerySet
from django.urls import reverse
from django.utils import timezone
from django.utils.http import urlsafe_base64_encode

from devices.models import Ward
from harweb.access.models import ApiToken, Membership
from harweb.access.rights import RIGHTS, Right, rights_of, wards_for
from harweb.accounts import links
from harweb.accounts.models import Role, User
from harweb.core.push import refresh_on_commit
from harweb.records import audit
from pipeline.errors import InputError

logger = logging.getLogger(__name__)

INVITED_ROLES = [Role.CAREGIVER, Role.MANAGER, Role.TECHNICIAN, Role.INTEGRATION]
MEMBERS = Membership.objects.filter(user__role__in=INVITED_ROLES).select_related("user")
LONGEST_TOKEN = timedelta(days=730)


def managed_by(by: User) -> QuerySet[User]:
    """Return the accounts that ``by`` may control: those with no ward beyond their own."""
    others = User.objects.filter(role__in=INVITED_ROLES).exclude(pk=by.pk)
    if by.role == Role.ADMINISTRATOR:
        return others
    wards = wards_for(by, Right.MANAGE_STAFF)
    here = Membership.objects.filter(ward__in=wards).values("user")
    elsewhere = Membership.objects.exclude(ward__in=wards).values("user")
    return others.filter(pk__in=here).exclude(pk__in=elsewhere)


@transaction.atomic
def invite(
    ward: Ward,
    username: str,
    name: str,
    role: str,
    email: str = "",
    expires_at: datetime | None = None,
    *,
    by: User,
    now: datetime,
) -> Membership:
    user = User(username=User.normalize_username(username), first_name=name, email=email, role=role)
    user.set_unusable_password()
    if User.named(username):
        raise InputError("That username is taken. If it is theirs, grant them this ward instead.")
    try:
        user.full_clean()
    except ValidationError as error:
        raise InputError(" ".join(error.messages)) from error
    user.save()
    audit.record(audit.Kind.ACCESS, f"Invited {user.username} as {role}", ward, by=by, now=now)
    return grant(ward, user.username, expires_at, by=by, now=now)


@transaction.atomic
def grant(
    ward: Ward, username: str, expires_at: datetime | None = None, *, by: User, now: datetime
) -> Membership:
    """Give someone a ward, or change when their access to it ends."""
    user = User.named(username)
    if not user or user == by or user.role not in INVITED_ROLES:
        raise InputError("No other member of staff has that username.")
    if expires_at and expires_at <= now:
        raise InputError("Access must end in the future.")
    own_end = by.memberships.filter(ward=ward).values_list("expires_at", flat=True).first()
    if own_end and by.role != Role.ADMINISTRATOR and (not expires_at or expires_at > own_end):
        raise InputError(f"Their access cannot outlast yours, which ends on {_when(own_end)}.")
    membership, _ = user.memberships.update_or_create(
        ward=ward, defaults={"expires_at": expires_at}
    )
    until = f" until {_when(expires_at)}" if expires_at else ""
    text = f"Granted the ward to {user.username}{until}"
    audit.record(audit.Kind.ACCESS, text, ward, by=by, now=now)
    return membership


def _when(moment: datetime) -> str:
    return f"{timezone.localtime(moment):%Y-%m-%d %H:%M}"


@transaction.atomic
def revoke(membership: Membership, *, by: User, now: datetime) -> None:
    if membership.user == by:
        raise InputError("Ask another manager to remove your own access.")
    text = f"Took the ward from {membership.user.username}"
    audit.record(audit.Kind.ACCESS, text, membership.ward, by=by, now=now)
    membership.delete()
    refresh_on_commit([membership.ward_id])


def controlled(membership: Membership, by: User) -> User:
    if not managed_by(by).filter(pk=membership.user_id).exists():
        raise InputError("That is your own account, or one with other wards. Ask an administrator.")
    return membership.user


@transaction.atomic
def set_active(membership: Membership, active: bool, *, by: User, now: datetime) -> None:
    """Close an account or open it again. It is never deleted, since records name it."""
    user = controlled(membership, by)
    user.is_active = active
    user.save(update_fields=["is_active"])
    text = f"{'Reopened' if active else 'Closed'} the account {user.username}"
    audit.record(audit.Kind.ACCESS, text, membership.ward, by=by, now=now)
    refresh_on_commit([membership.ward_id])


def password_link(membership: Membership, site: str, *, by: User, now: datetime) -> str:
    """Return a link that sets their password once, within three days."""
    user = controlled(membership, by)
    if user.oidc_subject or user.role == Role.INTEGRATION:
        raise InputError("This account signs in without a password.")
    if not user.is_active:
        raise InputError("This account is closed. Reopen it first.")
    text = f"Made a password link for {user.username}"
    audit.record(audit.Kind.ACCESS, text, membership.ward, by=by, now=now)
    parts = [urlsafe_base64_encode(str(user.pk).encode()), links.tokens.make_token(user)]
    return site + reverse("set_password", args=parts)


def mail_link(user: User, link: str) -> bool:
    """Send a password link, and say whether the mail server took it."""
    body = f"Your username is {user.username}. Choose a password within three days:\n\n{link}\n"
    try:
        return bool(user.email and send_mail("Your harweb account", body, None, [user.email]))
    except OSError as error:
        logger.warning("The link for user %s was not sent: %s", user.pk, type(error).__name__)
        return False


def token_holders(by: User) -> QuerySet[User]:
    """Return whom ``by`` may issue a token for: themselves, and their wards' integrations."""
    integrations = managed_by(by).filter(role=Role.INTEGRATION, is_active=True)
    return User.objects.filter(Q(pk=by.pk) | Q(pk__in=integrations))


@transaction.atomic
def choose_language(user: User, language: str, *, by: User, now: datetime) -> None:
    user.language = language
    user.save(update_fields=["language"])
    text = f"Set the language of {user} to {language or 'that of the browser'}"
    audit.record(audit.Kind.ACCESS, text, user, by=by, now=now)


def tokens_of(by: User) -> QuerySet[ApiToken]:
    mine = Q(user=by) | Q(user__in=managed_by(by))
    return ApiToken.objects.filter(Q() if by.role == Role.ADMINISTRATOR else mine)


@transaction.atomic
def issue_token(
    user: User,
    name: str,
    scopes: Collection[str],
    days: int,
    read_only: bool = False,
    *,
    by: User,
    now: datetime,
) -> tuple[ApiToken, str]:
    """Return the token, and its key, which cannot be read again."""
    if beyond := set(scopes) - (RIGHTS[user.role] & rights_of(by)):
        raise InputError(f"This token cannot have the scope {min(beyond)}.")
    token = ApiToken(user=user, name=name, scopes=sorted(set(scopes)), read_only=read_only)
    token.expires_at = now + min(timedelta(days), LONGEST_TOKEN)
    key = token.issue_key()
    audit.record(audit.Kind.ACCESS, f"Issued a token for {user.username}", token, by=by, now=now)
    return token, key


@transaction.atomic
def revoke_token(token: ApiToken, *, by: User, now: datetime) -> None:
    text = f"Revoked a token of {token.user.username}"
    audit.record(audit.Kind.ACCESS, text, token, by=by, now=now)
    token.delete()

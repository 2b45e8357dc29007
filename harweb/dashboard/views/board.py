from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_GET, require_POST

from harweb.access import stations
from harweb.access.rights import Right
from harweb.board.state import View, live_state, view_for
from harweb.dashboard.context import frame
from harweb.dashboard.scope import Request, find_ward


@require_GET
def home(request: Request) -> HttpResponse:
    around = frame(request)
    if not around["ward"]:
        return (
            redirect("new_ward")
            if request.user.is_staff
            else render(request, "board/no_wards.html")
        )
    return redirect("board" if Right.VIEW_BOARD in around["may"] else "devices", around["ward"].pk)


@require_GET
def board(request: Request, ward_id: int) -> HttpResponse:
    ward, now = find_ward(request, ward_id, Right.VIEW_BOARD), timezone.now()
    state = live_state(_view(request, ward.pk)._replace(board_of=ward.pk), now=now)
    return render(request, "board/board.html", {"state": state})


@require_GET
def overview(request: Request) -> HttpResponse:
    state = live_state(_view(request, None), now=timezone.now())
    return render(request, "board/overview.html", {"state": state, "is_overview": True})


def _view(request: Request, ward_id: int | None) -> View:
    if not (view := view_for(request.user, ward_id)):
        raise Http404
    return view


@login_not_required
@require_POST
def forget_display(request: Request) -> HttpResponse:
    """Make a removed display an ordinary browser again."""
    response = redirect("home")
    if not stations.station_of(request.COOKIES):
        response.delete_cookie(stations.COOKIE)
    return response

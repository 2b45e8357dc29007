from django.http import Http404, JsonResponse
from django.views.decorators.http import require_POST

from harweb.access.rights import Right
from harweb.dashboard.scope import Request, find_ward
from harweb.demo import director
from pipeline.errors import InputError


@require_POST
def cue(request: Request, ward_id: int, name: str) -> JsonResponse:
    find_ward(request, ward_id, Right.GIVE_CARE)
    if not director.current:
        raise Http404
    try:
        return JsonResponse({"detail": director.current.cue(name)})
    except InputError as error:
        return JsonResponse({"code": "conflict", "detail": str(error)}, status=409)

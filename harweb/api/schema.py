"""The OpenAPI schema's finishing touches, and the page on which it is browsed."""

from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

TEXT = {"type": "string"}
ERROR = {
    "type": "object",
    "required": ["code", "detail"],
    "properties": {
        "code": TEXT | {"description": "For programs, such as invalid, not_found or conflict."},
        "detail": TEXT | {"description": "For people."},
        "errors": {
            "type": "array",
            "description": "Each wrong field, or each refused batch.",
            "items": {
                "type": "object",
                "required": ["detail"],
                "properties": {"field": TEXT, "batch": {"type": "integer"}, "detail": TEXT},
            },
        },
    },
}


def add_errors(result: dict[str, Any], **generation: Any) -> dict[str, Any]:
    result["components"]["schemas"]["Error"] = ERROR
    content = {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}
    for path in result["paths"].values():
        for operation in path.values():
            for status, meaning in (("4XX", "Refused."), ("503", "Send it again shortly.")):
                operation["responses"][status] = {"description": meaning, "content": content}
    return result


def mend_any(result: Any, **generation: Any) -> Any:
    """drf-spectacular says "anything or null" with oneOf, which null then matches twice."""
    if isinstance(result, dict):
        if {} in result.get("oneOf", ()):
            del result["oneOf"]
        for part in result.values():
            mend_any(part)
    return result


@login_not_required
@require_GET
def docs(request: HttpRequest) -> HttpResponse:
    return render(request, "api_docs.html")

"""Send scripts, styles and pages small, for phones on a weak signal."""

import gzip
from functools import lru_cache
from pathlib import Path
from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.middleware.gzip import GZipMiddleware, re_accepts_gzip
from whitenoise.middleware import WhiteNoiseMiddleware


class StaticMiddleware(WhiteNoiseMiddleware):  # type: ignore[misc]
    """WhiteNoise compresses only in a build step, which harweb does not have."""

    def serve(self, static_file: Any, request: HttpRequest) -> HttpResponseBase:
        plain: Any = super().serve(static_file, request)
        plain["Vary"] = "Accept-Encoding"
        if not (
            (request.method, plain.status_code) == ("GET", 200)
            and plain["Content-Type"].startswith("text/")
            and re_accepts_gzip.search(request.headers.get("Accept-Encoding", ""))
        ):
            return plain  # type: ignore[no-any-return]
        with plain.file_to_stream as file:
            packed = _packed(file.name, plain["ETag"])
        headers = {**plain.headers, "Content-Encoding": "gzip", "Content-Length": len(packed)}
        return HttpResponse(packed, headers=headers)


@lru_cache(maxsize=200)
def _packed(path: str, etag: str) -> bytes:
    return gzip.compress(Path(path).read_bytes(), compresslevel=6)


class CompressionMiddleware(GZipMiddleware):
    """Compress what is read. Keys are shown only in answer to a change, and downloads stream."""

    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> Any:
        is_text = response.get("Content-Type", "").startswith(("text/", "application/json"))
        if request.method != "GET" or response.streaming or not is_text:
            return response
        return super().process_response(request, response)

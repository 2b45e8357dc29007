"""Where a phone pushes. The app can be given nothing but an address, so that holds the key."""

from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework.exceptions import PermissionDenied
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from devices.models import Phone
from harweb.core.limits import DATABASE_DOWN
from harweb.monitoring import health
from harweb.monitoring.phones import take_push

UNKNOWN = "This address is wrong or replaced, or its sensor is out of use."


@extend_schema(exclude=True)
class PhoneView(APIView):
    authentication_classes = []
    permission_classes = []

    def get(self, request: Request, key: str) -> HttpResponse:
        """The page that the QR code opens."""
        if not Phone.with_key(key):
            context = {"title": "This address does not work", "lead": UNKNOWN, "back": "/"}
            return render(request, "problem.html", context, status=403)
        address = request.build_absolute_uri(request.path)
        return render(request, "devices/phone_setup.html", {"address": address})

    def post(self, request: Request, key: str) -> Response:
        try:
            if not (phone := Phone.with_key(key)):
                raise PermissionDenied(UNKNOWN)
            receipt = take_push(phone, request.body, now=timezone.now())
        except DATABASE_DOWN:
            health.note_failed_store(now=timezone.now())
            raise
        if receipt.errors and not receipt.accepted:
            return Response({"code": "invalid", "detail": receipt.errors[0]["detail"]}, 400)
        # The app's guide tells people to look for 200.
        return Response({"accepted": receipt.accepted, "errors": receipt.errors})

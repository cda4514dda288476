"""The API's routers, its errors and its description."""

from importlib.metadata import version
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from ninja import NinjaAPI
from ninja.errors import AuthenticationError

from pryless.errors import Refusal
from pryless.web import problems
from pryless.web.access import READERS, Bearer
from pryless.web.api import alerts, cases, intake, metrics, records, reports

# Ninja's own description is public and its viewer comes from a CDN, so both are replaced.
api = NinjaAPI(title="pryless", version=version("pryless"), auth=Bearer(()), openapi_url=None, urls_namespace="api")
api.add_exception_handler(Refusal, problems.refuse)  # type: ignore[arg-type]
api.add_exception_handler(PermissionDenied, problems.forbidden)  # type: ignore[arg-type]
api.add_exception_handler(Http404, problems.not_found)  # type: ignore[arg-type]


@api.exception_handler(AuthenticationError)
def unknown_caller(request: HttpRequest, error: Exception) -> HttpResponse:
    response = problems.show(request, 401, "Send `Authorization: Bearer TOKEN` with a token that isn't revoked.")
    response["WWW-Authenticate"] = "Bearer"
    return response


@api.get("/openapi.json", auth=Bearer(READERS), include_in_schema=False)
def description(request: HttpRequest) -> dict[str, Any]:
    return api.get_openapi_schema()


for module in (alerts, records, intake, cases, reports, metrics):
    api.add_router("", module.router)

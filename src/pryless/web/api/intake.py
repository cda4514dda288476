"""`POST /api/accesses`: a live feed's way in."""

from functools import lru_cache

from django.http import HttpRequest, JsonResponse
from ninja import Field, Router, Schema

from pryless.errors import Refusal, Unavailable
from pryless.intake import Busy, Requests
from pryless.web.access import SENDERS, Bearer, account_of
from pryless.web.site import current

router = Router(tags=["intake"])
_requests = lru_cache(maxsize=1)(Requests)

_EXAMPLE = [{"time": "2024-06-30T09:15:02", "user": "1042", "patient": "77310", "device": "W4-02", "duration": 48}]
_BODY = {
    "required": True,
    "content": {
        "application/json": {"schema": {"type": "array", "items": {"type": "object"}}, "example": _EXAMPLE},
        "application/fhir+json": {"schema": {"type": "object"}},
        "application/fhir+ndjson": {"schema": {"type": "string"}},
        "application/fhir+xml": {"schema": {"type": "string"}},
    },
}


class Problem(Schema):
    row: int
    reason: str


class Receipt(Schema):
    added: int
    duplicates: int = Field(description="Already stored.")
    set_aside: int = Field(description="Unreadable, and kept with their reasons.")
    no_patient: int
    no_user: int
    problems: list[Problem] = Field(description="The first few that were set aside.")


class NotStored(Schema):
    detail: str


@router.post(
    "/accesses",
    auth=Bearer(SENDERS),
    response={200: Receipt, frozenset({400, 413, 429, 503}): NotStored},
    openapi_extra={"requestBody": _BODY},
)
def send_accesses(request: HttpRequest) -> Receipt | JsonResponse:
    """Store a list of accesses, or FHIR AuditEvents. 200 means that they are on disk; a retry adds nothing twice."""
    body = request.body.strip()
    if not body:
        raise Refusal("The request has no body. Send a JSON list of accesses, or FHIR AuditEvents.")
    if body.startswith((b"[", b"{")) and not body.endswith(b"]" if body.startswith(b"[") else b"}"):
        raise Refusal("The request's JSON is cut off. Send the whole of it again.")
    try:
        stored = _requests(current().workspace).store(f"HTTP from {account_of(request).username}", request.body)
    except Busy as error:
        return _try_again(429, str(error), seconds=1)
    except (Unavailable, OSError):
        return _try_again(503, "The workspace can't be written to. Check its disk, and send this again.", seconds=30)
    if stored.set_aside and not (stored.added or stored.duplicates or stored.no_patient or stored.no_user):
        row, reason = stored.reasons[0]
        raise Refusal(f"Nothing in the request can be read, so it was set aside. In row {row}, {reason}.")
    return Receipt(
        added=stored.added,
        duplicates=stored.duplicates,
        set_aside=stored.set_aside,
        no_patient=stored.no_patient,
        no_user=stored.no_user,
        problems=[Problem(row=row, reason=reason) for row, reason in stored.reasons],
    )


def _try_again(status: int, detail: str, seconds: int) -> JsonResponse:
    return JsonResponse({"detail": detail}, status=status, headers={"Retry-After": str(seconds)})

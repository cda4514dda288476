"""Who may do what. Every route states its policy here, and one that states none is refused."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import TypeVar, cast

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponseBase
from ninja.security import HttpBearer

from pryless.casework import tokens
from pryless.casework.models import Account

ADMINS = ("admin",)
OFFICERS = (*ADMINS, "officer")
READERS = (*OFFICERS, "viewer")
SENDERS = (*ADMINS, "feed")
MONITORS = (*READERS, "monitor")
ACCOUNTS = (*READERS, "feed", "monitor")
SIGNED_OUT = "signed out"
ANYONE = (*ACCOUNTS, SIGNED_OUT)
SAFE_METHODS = ("GET", "HEAD")

View = TypeVar("View", bound=Callable[..., HttpResponseBase])


@dataclass(frozen=True)
class Policy:
    get: Collection[str]
    post: Collection[str]

    def roles(self, method: str | None) -> Collection[str]:
        return self.get if method in SAFE_METHODS else self.post if method == "POST" else ()


def allow(get: Collection[str], post: Collection[str] = ()) -> Callable[[View], View]:
    """States the roles that may read a page, and those that may post to it. The gate enforces it."""

    def state(view: View) -> View:
        view.policy = Policy(get, post)  # type: ignore[attr-defined]
        return view

    return state


def role_of(request: HttpRequest) -> str:
    return request.user.role if isinstance(request.user, Account) else SIGNED_OUT


def account_of(request: HttpRequest) -> Account:
    """The account behind a page or API request that has passed its policy."""
    return cast(Account, getattr(request, "auth", request.user))


def forbidden(roles: Collection[str]) -> PermissionDenied:
    return PermissionDenied(f"This needs the role {' or '.join(roles)}. An admin can change your account's role.")


class Bearer(HttpBearer):
    """States the roles that may call an API operation, by token.

    A signed-in browser may also read, but only a token can change anything.
    """

    def __init__(self, roles: Collection[str]) -> None:
        super().__init__()
        self.roles = roles

    def __call__(self, request: HttpRequest) -> Account | None:
        account = cast(Account | None, super().__call__(request))
        by_session = request.method in SAFE_METHODS and self.header not in request.headers
        if by_session and isinstance(request.user, Account):
            account = request.user
        if account and account.role not in self.roles:
            raise forbidden(self.roles)
        return account

    def authenticate(self, request: HttpRequest, token: str) -> Account | None:
        return tokens.authenticate(token)

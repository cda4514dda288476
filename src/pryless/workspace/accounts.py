"""`Workspace.accounts`, which is `pryless account`."""

import logging

import polars as pl

from pryless.casework import accounts, activate, known, tokens
from pryless.casework.models import Account, Token
from pryless.errors import Refusal
from pryless.store import Store
from pryless.workspace.creating import creating
from pryless.workspace.rows import INSTANT, listed

log = logging.getLogger(__name__)

_ACCOUNTS = {"name": str, "role": str, "state": bool, "staff_user": str, "last_sign_in": INSTANT}
_TOKENS = {"token": int, "account": str, "starts_with": str, "label": str, "created": INSTANT, "last_used": INSTANT}


class Accounts:
    """Who may sign in, and their API tokens."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def add(self, name: str, role: str, password: str | None = None, staff_user: str = "") -> None:
        """With no password, the account can use tokens only. `staff_user` is its holder's ID in the audit log."""
        with creating(self._store):
            activate(self._store)
            self._doubt_link(accounts.add(name, role, password, staff_user))

    def change(self, name: str, role: str | None = None, staff_user: str | None = None) -> None:
        """An empty `staff_user` removes the link."""
        account = self._find(name)
        if role is not None:
            accounts.set_role(account, role)
        if staff_user is not None:
            accounts.link(account, staff_user)
            self._doubt_link(account)

    def password(self, name: str, password: str) -> None:
        """Set a password. This signs the account out everywhere and lifts a lock-out."""
        accounts.set_password(self._find(name), password)

    def disable(self, name: str) -> None:
        accounts.disable(self._find(name))

    def enable(self, name: str) -> None:
        accounts.enable(self._find(name))

    def token(self, name: str, label: str = "") -> str:
        """A new API token, which can't be shown again."""
        return tokens.issue(self._find(name), label=label)

    def revoke(self, name: str, token: int | None = None) -> int:
        """Revoke all the account's tokens, or the one with this number in `tokens`, and count them."""
        chosen = [each for each in self._find(name).tokens.filter(revoked=None) if token in (None, each.pk)]
        if not chosen:
            raise Refusal(f"{name} has no such token in use. `pryless account list --tokens` shows them.")
        for each in chosen:
            tokens.revoke(each)
        return len(chosen)

    def list(self) -> pl.DataFrame:
        activate(self._store)
        found = listed(Account.objects.all(), _ACCOUNTS, name="username", state="is_active", last_sign_in="last_login")
        return found.with_columns(state=pl.when("state").then(pl.lit("active")).otherwise(pl.lit("disabled")))

    def tokens(self) -> pl.DataFrame:
        """The tokens in use."""
        activate(self._store)
        in_use = Token.objects.filter(revoked=None)
        return listed(in_use, _TOKENS, token="pk", account="account__username", starts_with="prefix")

    def _find(self, name: str) -> Account:
        activate(self._store)
        return accounts.find(name)

    def _doubt_link(self, account: Account) -> None:
        """A mistyped link would let the holder judge their own accesses."""
        if account.staff_user and not known.is_known(self._store, "user", account.staff_user):
            log.warning("Linked, but nothing imported so far names that user. Check the ID.")

"""Identify the visitor, and apply the operator's rules on who may sign in and train.

The rules are in Streamlit's secrets. Streamlit reads those again when they change, so a change
takes effect without a restart.
"""

import hashlib
import json
import logging
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import urlsplit

import streamlit as st
from pydantic import ConfigDict, Field, StringConstraints, ValidationError
from starlette.requests import HTTPConnection

from embedder.base.records import Record
from embedder.dashboard.launcher import has_sign_in, is_read_only, serves_others
from embedder.dashboard.streamlit_internals import cookie_claims, secrets_section
from embedder.errors import EmbedderError
from embedder.runs.library.folder import has_signed_out, met, note_sign_out
from embedder.runs.library.permissions import Named, Person

# Microsoft Entra sends no `email_verified`. Its optional claim `xms_edov` says the same.
VERIFYING_CLAIMS = ("email_verified", "xms_edov")

GOOGLE = ("https://accounts.google.com", "accounts.google.com")
# Sign-outs that could not be saved to the library. They hold until the server stops.
_unsaved_sign_outs: set[str] = set()
SERVER_KEYS = ("redirect_uri", "cookie_secret")
PROVIDER_KEYS = ("client_id", "client_secret", "server_metadata_url")
ADDRESS = r"[^@\s*,;]+@[^@\s*,;]+"

Who = Annotated[str, StringConstraints(pattern=rf"^({ADDRESS}|@?[^@\s*,;]+)$", to_lower=True)]


def _is_among(address: str, domain: str | None, names: tuple[str, ...]) -> bool:
    return address in names or (domain is not None and (domain in names or f"@{domain}" in names))


class Rules(Record):
    """The [embedder] section of the secrets, mostly lists of email addresses and domains.

    Without `may_train`, everyone who signs in may train.
    """

    # A misspelt `may_train` would otherwise let everyone train.
    model_config = ConfigDict(extra="forbid")

    may_sign_in: tuple[Who, ...] = Field(min_length=1)
    may_train: tuple[Who, ...] | None = None
    admins: tuple[Who, ...] = ()
    # Streamlit's cookie lasts 30 days, and never asks the provider whether the account still does.
    sign_in_hours: float = Field(default=24, gt=0)
    # `offers_connection` reads this by itself, since it also holds on a server without sign-in.
    connections: tuple[str, ...] = ()

    def admits(self, address: str, domain: str | None) -> bool:
        return _is_among(address, domain, self.may_sign_in + self.admins)


def _not_set_up(fault: str) -> EmbedderError:
    return EmbedderError(
        f"Sign-in is not set up: in .streamlit/secrets.toml, {fault}. docs/serving.md has examples."
    )


def _section(name: str) -> Mapping[str, Any]:
    if (section := secrets_section(name)) is None:
        raise _not_set_up(f"there is no [{name}] section, or the file is missing or not valid TOML")
    return section


def rules() -> Rules:
    try:
        return Rules.model_validate(dict(_section("embedder")))
    except ValidationError as error:
        raise _not_set_up(
            f"'{error.errors()[0]['loc'][0]}' under [embedder] is missing, unknown or wrong. "
            "may_sign_in, may_train and admins are lists of addresses or domains, "
            "connections is a list of names, and sign_in_hours is a number"
        ) from None


def offers_connection(name: str) -> bool:
    """Return whether visitors may use this database connection.

    The secrets in a home folder belong to every Streamlit app, so a server for several people
    offers only the connections that are listed.
    """
    listed = (secrets_section("embedder") or {}).get("connections")
    return not serves_others() or (isinstance(listed, list) and name in listed)


def providers() -> list[str | None]:
    """Return the names of the sign-in providers, after checking that each is fully set up.

    They are the sections under [auth]. A provider given in [auth] itself has the name None.
    """
    auth = _section("auth")
    named = {
        n: keys for n, keys in auth.items() if isinstance(keys, Mapping) and "client_id" in keys
    }
    needs: dict[str, tuple[Mapping[str, Any], tuple[str, ...]]] = {
        f"auth.{name}": (keys, PROVIDER_KEYS) for name, keys in named.items()
    }
    needs["auth"] = auth, SERVER_KEYS if named else SERVER_KEYS + PROVIDER_KEYS
    for title, (keys, needed) in needs.items():
        if missing := [key for key in needed if not keys.get(key)]:
            raise _not_set_up(f"[{title}] lacks {', '.join(missing)}")
    return [*named] or [None]


def public_name() -> str:
    """Return the host name under which people reach this server."""
    return urlsplit(_section("auth")["redirect_uri"].replace("{port}", "0")).hostname or ""


class SignedOut(EmbedderError):
    def __init__(self) -> None:
        super().__init__("You are not signed in. Reload the page to sign in.")


class NotAdmitted(EmbedderError):
    """The provider knows the visitor, but this server does not let them in."""


@dataclass(frozen=True)
class Visitor:
    """A person who has signed in.

    Rights are looked up each time, because a job or a download may keep this object for long.
    """

    person: Person
    domain: str | None

    @property
    def is_admitted(self) -> bool:
        return rules().admits(self.person.address, self.domain)

    @property
    def is_admin(self) -> bool:
        return _is_among(self.person.address, self.domain, rules().admins)

    @property
    def may_train(self) -> bool:
        now = rules()
        trainers = now.may_sign_in if now.may_train is None else now.may_train
        is_named = _is_among(self.person.address, self.domain, trainers + now.admins)
        return is_named and self.is_admitted


def _domain(claims: Mapping[str, Any], address: str) -> str | None:
    """Return the address's domain if the account belongs to it, and otherwise None.

    Anyone who once received mail at a work address can make a personal Google account with it. Only
    an account that the organisation manages has its domain in the `hd` claim.
    """
    domain = address.rpartition("@")[2]
    managed_by = claims.get("hd", None if claims["iss"] in GOOGLE else domain)
    return domain if str(managed_by).lower() == domain else None


def _digest(claims: Mapping[str, Any], *names: str) -> str:
    return hashlib.sha256(json.dumps([claims.get(name) for name in names]).encode()).hexdigest()


def _sign_in_id(claims: Mapping[str, Any]) -> str:
    return _digest(claims, "iss", "sub", "iat", "nonce")


def admit(claims: Mapping[str, Any]) -> Visitor:
    """Return the visitor that `claims` describe, or raise `SignedOut` or `NotAdmitted`.

    The claims must be those of an ID token that Streamlit has verified.
    """
    now = rules()
    if not all(claims.get(name) for name in ("is_logged_in", "iss", "sub", "iat")):
        raise SignedOut
    if time.time() > claims["iat"] + 3600 * now.sign_in_hours:
        raise SignedOut
    if (sign_in_id := _sign_in_id(claims)) in _unsaved_sign_outs or has_signed_out(sign_in_id):
        raise SignedOut
    address = str(claims.get("email") or "").lower()
    is_verified = any(str(claims.get(name)).lower() in ("true", "1") for name in VERIFYING_CLAIMS)
    if "@" not in address or not is_verified:
        raise NotAdmitted(
            "Your account has no verified email address. Verify it with your provider and sign in "
            "again, or ask whoever runs this server."
        )
    if not now.admits(address, domain := _domain(claims, address)):
        account = address if domain else f"A personal account for {address}"
        raise NotAdmitted(
            f"{account} may not use this server. Sign in with another account, or ask whoever "
            "runs this server to add you."
        )
    return Visitor(met(Named(address=address, person=_digest(claims, "iss", "sub")[:32])), domain)


def tab_claims() -> Mapping[str, Any]:
    return st.user.to_dict()


def visitor() -> Visitor | None:
    """Return this tab's visitor, or None without sign-in. Raise if they are not admitted."""
    return admit(tab_claims()) if has_sign_in() else None


def requester(request: HTTPConnection) -> Visitor | None:
    """Return the sender of a request if they are admitted, and otherwise None."""
    try:
        return admit(cookie_claims(request.cookies))
    except EmbedderError:
        return None


def may_train() -> bool:
    try:
        return not is_read_only() and ((who := visitor()) is None or who.may_train)
    except EmbedderError:
        return False


def sign_out() -> None:
    """End this sign-in in every tab.

    Streamlit only deletes the cookie, so other tabs and any copy of it would stay signed in.
    """
    sign_in_id = _sign_in_id(tab_claims())
    try:
        note_sign_out(sign_in_id)
    except EmbedderError as error:
        _unsaved_sign_outs.add(sign_in_id)
        logging.getLogger(__name__).warning("A sign-out will not outlast a restart. %s", error)
    st.logout()

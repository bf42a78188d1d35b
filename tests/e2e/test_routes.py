"""Every route of the gateway's table: who may call it, what it answers and what it records."""

import uuid

import pytest

from accounts import SCOPES, Organization
from api import ok, refused
from openapi import OPERATIONS, check_reply
from routes import ROLES, ROUTES, SAMPLES, Items, LazySandbox, call, role_of, sample_of, scopes_of


@pytest.fixture(scope="module")
def strangers_sandbox(stranger):
    return stranger.create()


@pytest.fixture(scope="module")
def slow_events(stack):
    """Delays the commit of tagged requests' events, so that a reply that did not wait is seen."""
    stack.sql(
        "CREATE FUNCTION linger() RETURNS trigger LANGUAGE plpgsql"
        " AS 'BEGIN PERFORM pg_sleep(0.1); RETURN NEW; END';"
        "CREATE TRIGGER linger BEFORE INSERT ON events FOR EACH ROW"
        " WHEN (NEW.request_id LIKE 'slow-%' AND NEW.action <> 'command.complete')"
        " EXECUTE FUNCTION linger()"
    )
    yield
    stack.sql("DROP FUNCTION linger CASCADE")


class Cast:
    """A new organization with every kind of caller, and all that one route's sample needs."""

    def __init__(self, stack, route):
        self.route, self.sample, self.role = route, sample_of(route), role_of(route)
        self.organization = new = Organization(stack)
        self.admin = new.admin
        self.sandbox = LazySandbox(stack, self.admin)

        scopes = scopes_of(route)
        self.lacking = {scope: new.key(self.admin.user_id, SCOPES - {scope}) for scope in scopes}
        self.member = new.user()
        self.holders = {role: new.user() for role in ROLES if self.role}
        is_by_holder = self.role and not self.sample.needs_admin
        least = self.holders[self.role] if is_by_holder else self.admin
        self.least = new.key(least.user_id, scopes or ["unheard:of"])

    def furnish(self):
        self.items = Items(self.sample.furnish(self.sandbox) or {} if self.sample.furnish else {})
        if "{id}" in self.route:
            self.items.setdefault("id", self.sandbox.id)
        for role, holder in self.holders.items():
            ok(self.admin.put(f"{self.sandbox.path}/roles/{holder.user_id}", json={"role": role}))

    def call(self, client, headers=None):
        return call(client, self.route, self.items, headers)

    def play(self, client, request_id):
        """The call that the sample promises will work."""
        headers = {"X-Request-Id": request_id}
        if "credential" in self.items:
            headers["Authorization"] = f"Bearer {self.items['credential']}"
        response = self.call(client, headers)
        if self.sample.refusal:
            refused(response, response.status_code, self.sample.refusal)
        else:
            expected = self.sample.status or ROUTES[self.route]["status"]
            assert response.status_code == expected, response.text
        return response


def check_no_key(cast, anonymous):
    response = cast.call(anonymous)
    refused(response, 401, "UNAUTHORIZED")
    assert "ApiKey" in response.headers["www-authenticate"]


def check_another_organization(cast, stranger, strangers_sandbox):
    if "{id}" in cast.route:
        assert refused(cast.call(stranger), 404, "SANDBOX_NOT_FOUND")["details"] == {}

    items = Items(cast.items, id=strangers_sandbox.id)
    if cast.items.used & cast.items.keys() - {"id"}:
        response = call(stranger, cast.route, items)
        assert response.status_code == cast.sample.foreign_status, response.text
    elif cast.route.startswith("GET") and "{id}" not in cast.route:
        ids = [each for each in cast.items.values() if isinstance(each, str) and len(each) > 15]
        response = call(stranger, cast.route, items)
        text = str(getattr(response, "first_event", None) or response.text)
        assert not [each for each in (cast.organization.id, *ids) if each in text]


def check_scopes(cast):
    for scope, client in cast.lacking.items():
        assert scope in refused(cast.call(client), 403, "FORBIDDEN")["message"]


def check_admin(cast):
    if cast.sample.needs_admin:
        assert "admin" in refused(cast.call(cast.member), 403, "FORBIDDEN")["message"]
    else:
        assert not ROUTES[cast.route]["needs_admin"], "its Sample lacks needs_admin=True"


def check_roles(cast):
    if not cast.role or cast.sample.needs_admin:
        return
    assert cast.call(cast.member).status_code == 404
    for role in ROLES[: ROLES.index(cast.role)]:
        details = refused(cast.call(cast.holders[role]), 403, "FORBIDDEN")["details"]
        assert details == {"required_role": cast.role, "role": role}


def check_events(cast, response, events):
    sandbox_ids = [event["sandbox_id"] for event in events]
    assert events and len(set(sandbox_ids)) == len(events), "one, or one for each sandbox"
    if cast.role or cast.route == "DELETE /sandboxes":
        assert cast.sandbox.id in sandbox_ids, "so that it is as private as its sandbox"
    elif cast.route == "POST /sandbox/create":
        assert sandbox_ids == [response.json()["sandbox_id"]]

    for event in events:
        assert event["outcome"] == "success"
        if cast.sample.is_open:  # It may have made an organization.
            assert event["org_id"] == cast.organization.id or event["org_id"] in response.text
        else:
            assert event["org_id"] == cast.organization.id and event["user_id"]
            assert event["key_id"] == cast.least.key_id or "credential" in cast.items


def check_after_the_end(cast, status):
    cast.sandbox.stop()
    check_reply(cast.route, cast.call(cast.admin), status if cast.sample.outlives_sandbox else 404)


def test_every_sample_has_a_route():
    assert set(SAMPLES) <= set(ROUTES)


@pytest.mark.parametrize("route", ROUTES)
def test_route(stack, slow_events, anonymous, stranger, strangers_sandbox, route):
    """Everyone else is refused, and then the least that the sample names is enough."""
    cast, row = Cast(stack, route), ROUTES[route]
    sample, request_id = cast.sample, f"slow-{uuid.uuid4().hex}"
    assert sample.is_open == ("scope" not in row), "see its Sample's is_open"
    assert sample.action == row.get("audit"), "see its Sample's action"
    assert row.get("scope") == OPERATIONS[route].get("x-scope"), "see api/openapi.json"
    with cast.organization.saved():
        cast.furnish()
        if not sample.is_open:
            check_no_key(cast, anonymous)
            check_another_organization(cast, stranger, strangers_sandbox)
            check_scopes(cast)
            check_admin(cast)
            check_roles(cast)

        response = cast.play(anonymous if sample.is_open else cast.least, request_id)
        if sample.action and not sample.refusal:
            where = f"request_id = '{request_id}' AND action = '{sample.action}'"
            check_events(cast, response, stack.sql(f"SELECT * FROM events WHERE {where}"))
        check_reply(route, response, response.status_code)
        if "{id}" in route:
            check_after_the_end(cast, response.status_code)

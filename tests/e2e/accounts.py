"""Organizations, users and keys that only an operator can make, with SQL."""

import hashlib
import uuid
from contextlib import contextmanager

from api import Api

SCOPES = {
    *("sandbox:create", "sandbox:read", "sandbox:write", "sandbox:execute"),
    *("account:read", "account:write", "secret:read", "secret:write", "audit:read"),
}


def key_hash(key):
    return hashlib.sha256(key.encode()).hexdigest()


def new_id(prefix):
    return prefix + uuid.uuid4().hex[:20]


class Accounts:
    """Gathers new users and keys of an organization, to be saved at once."""

    def __init__(self, stack, org_id):
        self.stack = stack
        self.id = org_id
        self.statements = []
        self.clients = []

    def user(self, scopes=("*",), role="member"):
        """A client of a new user."""
        name = new_id("usr")
        self.statements.append(
            "INSERT INTO users (id, org_id, email, role)"
            f" VALUES ('{name}', '{self.id}', '{name}@example.com', '{role}')"
        )
        return self.key(name, scopes)

    def key(self, user_id, scopes):
        key, key_id = uuid.uuid4().hex, new_id("key")
        self.statements.append(
            "INSERT INTO api_keys (id, org_id, user_id, name, key_hash, key_prefix, scopes)"
            f" VALUES ('{key_id}', '{self.id}', '{user_id}', 'test', '{key_hash(key)}', '',"
            f" '{{{','.join(scopes)}}}')"
        )
        client = Api(self.stack.url, key)
        client.org_id, client.user_id, client.key_id = self.id, user_id, key_id
        self.clients.append(client)
        return client

    def save(self):
        self.stack.sql(";".join(self.statements))
        self.statements.clear()


class Organization(Accounts):
    """A new one, with an admin. Unless `plan` names another, it has its own, named by its id."""

    def __init__(self, stack, sandboxes="NULL", lifetime=3600, per_minute=1_000_000, plan=None):
        org = new_id("org")
        super().__init__(stack, org)
        if not plan:
            self.statements.append(
                f"INSERT INTO plans VALUES ('{org}', {sandboxes}, {lifetime}, {per_minute})"
            )
        self.statements.append(
            "INSERT INTO organizations (id, name, slug, plan)"
            f" VALUES ('{org}', 'A', '{org}', '{plan or org}')"
        )
        self.admin = self.user(role="admin")

    @contextmanager
    def saved(self):
        """Its sandboxes end with it, and so do its clients."""
        self.save()
        try:
            yield self
        finally:
            for query in ("", "?status=paused"):
                for sandbox in self.admin.get(f"/sandboxes{query}").json().get("sandboxes", []):
                    self.admin.delete(f"/sandbox/{sandbox['sandbox_id']}")
            for client in self.clients:
                client.close()


@contextmanager
def organization(stack, **plan):
    """A client of a new organization's admin."""
    with Organization(stack, **plan).saved() as made:
        yield made.admin


def member(stack, org_id, scopes=("*",), role="member"):
    """A client of a new user."""
    accounts = Accounts(stack, org_id)
    client = accounts.user(scopes, role)
    accounts.save()
    return client

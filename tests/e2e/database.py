"""Statements on a stack's Postgres. Connections are kept, since one costs more than most tests."""

import base64
import contextlib
import hashlib
import hmac

import psycopg


class Database:
    def __init__(self, get_url):
        self.get_url = get_url
        self.idle = []

    def connection(self):
        """A test may have restarted Postgres since it was last used."""
        with contextlib.suppress(IndexError):
            while True:
                kept = self.idle.pop()
                with contextlib.suppress(psycopg.Error):
                    kept.execute("DISCARD ALL")
                    return kept
                kept.close()
        return psycopg.connect(
            self.get_url(), autocommit=True, prepare_threshold=None, connect_timeout=30
        )

    def run(self, statement):
        is_query = statement.lstrip().upper().startswith("SELECT")
        if is_query:
            statement = f"SELECT coalesce(json_agg(q), '[]') FROM ({statement}) q"
        connection = self.connection()
        try:
            result = connection.execute(statement)
            rows = result.fetchone()[0] if is_query else None
        except BaseException:
            connection.close()
            raise
        self.idle.append(connection)
        return rows

    def hasten_logins(self, password):
        """The same password, with one round of SCRAM. A sanitized client is slow at 4,096."""
        salted = hashlib.pbkdf2_hmac("sha256", password.encode(), b"salt", 1)
        client, server = (
            hmac.digest(salted, b"%b Key" % each, "sha256") for each in (b"Client", b"Server")
        )
        parts = (b"salt", hashlib.sha256(client).digest(), server)
        verifier = "SCRAM-SHA-256$1:{}${}:{}".format(*(base64.b64encode(p).decode() for p in parts))
        self.run(f"ALTER ROLE CURRENT_USER PASSWORD '{verifier}'")

    def close(self):
        while self.idle:
            self.idle.pop().close()

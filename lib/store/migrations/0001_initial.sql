-- Migrations only add, so that the previous release runs on the new schema.

-- The services count time in Unix milliseconds, with 0 for none. Postgres inlines these.
CREATE FUNCTION unix_ms(moment timestamptz) RETURNS bigint LANGUAGE sql STABLE
    AS $$ SELECT (extract(epoch FROM moment) * 1000)::bigint $$;
CREATE FUNCTION from_unix_ms(ms bigint) RETURNS timestamptz LANGUAGE sql STABLE
    AS $$ SELECT timestamptz 'epoch' + nullif(ms, 0) * interval '1 ms' $$;
CREATE FUNCTION now_plus_ms(ms bigint) RETURNS timestamptz LANGUAGE sql STABLE
    AS $$ SELECT now() + ms * interval '1 ms' $$;

CREATE TABLE plans (
    name                 text PRIMARY KEY,
    max_sandboxes        integer CHECK (max_sandboxes >= 0), -- NULL: no limit
    max_lifetime_seconds integer NOT NULL CHECK (max_lifetime_seconds > 0),
    requests_per_minute  integer NOT NULL CHECK (requests_per_minute > 0)
);

INSERT INTO plans VALUES
    ('hobby',      3,    2700,   60),
    ('pro',        10,   86400,  600),
    ('team',       25,   86400,  6000),
    ('enterprise', 100,  604800, 60000),
    ('unlimited',  NULL, 604800, 1000000000);

CREATE TABLE organizations (
    id         text PRIMARY KEY,
    name       text NOT NULL,
    slug       text NOT NULL UNIQUE,
    plan       text NOT NULL REFERENCES plans ON UPDATE CASCADE,
    created_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE users (
    id         text PRIMARY KEY,
    org_id     text NOT NULL REFERENCES organizations,
    email      text NOT NULL,
    first_name text,
    last_name  text,
    role       text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE UNIQUE INDEX users_by_email ON users (lower(email));

CREATE TABLE api_keys (
    id         text PRIMARY KEY,
    org_id     text NOT NULL REFERENCES organizations,
    user_id    text NOT NULL REFERENCES users,
    name       text NOT NULL,
    key_hash   text NOT NULL UNIQUE, -- SHA-256, in hex
    key_prefix text NOT NULL,
    scopes     text[] NOT NULL,      -- '*' stands for all, also those of later releases
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz,
    revoked_at timestamptz
);

-- A pod has a row before it exists and until nothing is left of it.
CREATE TABLE pods (
    id         text PRIMARY KEY,
    state      text NOT NULL,             -- starting, ready, claimed or doomed
    pool       text,                      -- the profile whose size it counts against, until claimed
    epoch      bigint NOT NULL DEFAULT 0, -- of its latest claim
    address    text,
    created_at timestamptz NOT NULL DEFAULT now(),
    deadline   timestamptz,               -- when the reaper takes it; if claimed, its sandbox decides
    CHECK ((deadline IS NULL) = (state = 'claimed'))
);
CREATE INDEX pods_by_pool ON pods (pool) WHERE pool IS NOT NULL;
CREATE INDEX pods_by_deadline ON pods (deadline) WHERE deadline IS NOT NULL;

-- Rows that every request writes have no foreign keys: each would lock its organization's row.
CREATE TABLE sandboxes (
    id                   text PRIMARY KEY,
    org_id               text NOT NULL,
    owner_id             text NOT NULL,
    session_id           text NOT NULL,
    state                text NOT NULL,
    revision             bigint NOT NULL DEFAULT 0, -- a change names the revision that it saw
    cpu_millis           bigint NOT NULL,
    memory_bytes         bigint NOT NULL,
    disk_bytes           bigint NOT NULL,
    isolation            text NOT NULL,
    image                text NOT NULL,
    metadata             jsonb NOT NULL,
    is_private           boolean NOT NULL,
    idle_timeout_seconds bigint NOT NULL,           -- 0: none
    created_at           timestamptz NOT NULL,
    expires_at           timestamptz NOT NULL,
    review_at            timestamptz,               -- when to check that it started, or is not idle
    startup_metrics      json,
    pod_id               text,                      -- these three repeat the latest placement
    pod_address          text,
    epoch                bigint,
    ended_at             timestamptz,
    end_reason           text,
    end_detail           text
);
CREATE INDEX live_sandboxes_by_org ON sandboxes (org_id, created_at, id) WHERE ended_at IS NULL;
CREATE INDEX live_sandboxes_by_expiry ON sandboxes (expires_at) WHERE ended_at IS NULL;
CREATE INDEX live_sandboxes_by_review ON sandboxes (review_at)
    WHERE ended_at IS NULL AND review_at IS NOT NULL;

CREATE TABLE sandbox_transitions (
    from_state text,
    to_state   text,
    PRIMARY KEY (from_state, to_state)
);

INSERT INTO sandbox_transitions VALUES
    ('creating', 'running'),
    ('creating', 'terminated'),
    ('running',  'terminated');

CREATE FUNCTION check_sandbox_transition() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM sandbox_transitions
                   WHERE from_state = OLD.state AND to_state = NEW.state) THEN
        RAISE 'sandbox % cannot go from % to %', OLD.id, OLD.state, NEW.state;
    END IF;
    RETURN NEW;
END $$;

CREATE TRIGGER checked_transition BEFORE UPDATE OF state ON sandboxes
    FOR EACH ROW EXECUTE FUNCTION check_sandbox_transition();

-- The key is what makes two holders of one pod impossible.
CREATE TABLE placements (
    pod_id     text,
    epoch      bigint,
    sandbox_id text NOT NULL,
    started_at timestamptz NOT NULL DEFAULT now(),
    ended_at   timestamptz,
    PRIMARY KEY (pod_id, epoch)
);

-- Each of these counts after taking a lock that lasts until the commit. Being functions, they see
-- what was committed while they waited; the statement that calls them would not.
CREATE FUNCTION lock_and_count_sandboxes(org text) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(1, hashtext(org));
    RETURN (SELECT count(*) FROM sandboxes
            WHERE org_id = org AND ended_at IS NULL AND state IN ('creating', 'running'));
END $$;

CREATE FUNCTION lock_and_count_pool(profile text) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(2, hashtext(profile));
    RETURN (SELECT count(*) FROM pods WHERE pool = profile);
END $$;

CREATE TABLE idempotency_keys (
    org_id      text,
    key         text,
    fingerprint text NOT NULL,
    sandbox_id  text,
    response    json, -- NULL while the first call is in progress
    created_at  timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (org_id, key)
);
CREATE INDEX idempotency_keys_by_age ON idempotency_keys (created_at);
CREATE INDEX idempotency_keys_in_progress ON idempotency_keys (sandbox_id) WHERE response IS NULL;

-- Read in the order (xid, seq), and only below pg_snapshot_xmin(pg_current_snapshot()): no
-- transaction can commit there any more, so a reader's cursor never skips a late commit.
CREATE TABLE events (
    id         text NOT NULL,
    created_at timestamptz NOT NULL,
    xid        xid8 NOT NULL DEFAULT pg_current_xact_id(),
    seq        bigserial,
    org_id     text,
    user_id    text,
    key_id     text,
    sandbox_id text,
    request_id text,
    action     text NOT NULL,
    outcome    text NOT NULL, -- success or failure
    details    jsonb NOT NULL,
    outage     text,          -- set if it waited in Redis while Postgres was down
    PRIMARY KEY (created_at, id)
) PARTITION BY RANGE (created_at);
CREATE INDEX events_in_order ON events (org_id, xid, seq);
CREATE INDEX events_by_sandbox ON events (sandbox_id);
CREATE TABLE events_of_other_months PARTITION OF events DEFAULT;

CREATE FUNCTION add_event_partitions() RETURNS void LANGUAGE plpgsql SET timezone = 'UTC' AS $$
DECLARE
    month timestamptz;
    part  text;
BEGIN
    PERFORM pg_advisory_xact_lock(3, 0);
    FOR ahead IN 0..2 LOOP
        month := date_trunc('month', now()) + make_interval(months => ahead);
        part := 'events_' || to_char(month, 'YYYY_MM');
        CONTINUE WHEN to_regclass(part) IS NOT NULL;
        BEGIN
            EXECUTE format('CREATE TABLE %I PARTITION OF events FOR VALUES FROM (%L) TO (%L)',
                           part, month, month + interval '1 month');
        EXCEPTION WHEN check_violation THEN
            NULL; -- That month already has rows in the default partition, and stays there.
        END;
    END LOOP;
END $$;

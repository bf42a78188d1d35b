-- The keys that were given a pass to a sandbox. The pass itself is derived, and never stored.
CREATE TABLE passes (
    sandbox_id text NOT NULL,
    key_id     text NOT NULL,
    PRIMARY KEY (sandbox_id, key_id)
);

-- Port 0 stands for all of them.
ALTER TABLE tunnels
    DROP CONSTRAINT tunnels_port_check,
    ADD CONSTRAINT tunnels_port_check CHECK (port BETWEEN 0 AND 65535) NOT VALID;

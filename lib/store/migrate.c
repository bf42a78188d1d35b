#include "common/embed.h"
#include "store/internal.h"

EMBED_FILE(migration_0001, "lib/store/migrations/0001_initial.sql");
EMBED_FILE(migration_0002, "lib/store/migrations/0002_tunnels.sql");
EMBED_FILE(migration_0003, "lib/store/migrations/0003_tickets.sql");
EMBED_FILE(migration_0004, "lib/store/migrations/0004_pod_extras.sql");
EMBED_FILE(migration_0005, "lib/store/migrations/0005_pools.sql");
EMBED_FILE(migration_0006, "lib/store/migrations/0006_identity.sql");
EMBED_FILE(migration_0007, "lib/store/migrations/0007_access.sql");
EMBED_FILE(migration_0008, "lib/store/migrations/0008_secrets.sql");
EMBED_FILE(migration_0009, "lib/store/migrations/0009_egress.sql");
EMBED_FILE(migration_0010, "lib/store/migrations/0010_jobs.sql");
EMBED_FILE(migration_0011, "lib/store/migrations/0011_checkpoints.sql");
EMBED_FILE(migration_0012, "lib/store/migrations/0012_pauses.sql");
EMBED_FILE(migration_0013, "lib/store/migrations/0013_templates.sql");
EMBED_FILE(migration_0014, "lib/store/migrations/0014_artifacts.sql");
EMBED_FILE(migration_0015, "lib/store/migrations/0015_metering.sql");
EMBED_FILE(migration_0016, "lib/store/migrations/0016_billing.sql");
EMBED_FILE(migration_0017, "lib/store/migrations/0017_queue.sql");
EMBED_FILE(migration_0018, "lib/store/migrations/0018_webhooks.sql");
EMBED_FILE(migration_0019, "lib/store/migrations/0019_mcp.sql");
EMBED_FILE(migration_0020, "lib/store/migrations/0020_agent_sessions.sql");
EMBED_FILE(migration_0021, "lib/store/migrations/0021_retention.sql");
EMBED_FILE(migration_0022, "lib/store/migrations/0022_meter_cursors.sql");
EMBED_FILE(migration_0023, "lib/store/migrations/0023_passes.sql");

/* A migration's version is its place here, from 1. Once released, it never changes. */
static const char *const migrations[] = {
    migration_0001, migration_0002, migration_0003, migration_0004, migration_0005, migration_0006,
    migration_0007, migration_0008, migration_0009, migration_0010, migration_0011, migration_0012,
    migration_0013, migration_0014, migration_0015, migration_0016, migration_0017, migration_0018,
    migration_0019, migration_0020, migration_0021, migration_0022, migration_0023};

static int apply(size_t version, struct error *err)
{
    /* One transaction, so a crash leaves all of it or none. The lock makes other services wait. */
    cleanup_free char *script =
        xasprintf("SELECT pg_advisory_xact_lock(0, 0);"
                  "CREATE TABLE IF NOT EXISTS schema_migrations ("
                  " version integer PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now());"
                  "DO $apply$ BEGIN"
                  " INSERT INTO schema_migrations (version) VALUES (%zu) ON CONFLICT DO NOTHING;"
                  " IF FOUND THEN EXECUTE $migration$ %s $migration$; END IF;"
                  "END $apply$",
                  version, migrations[version - 1]);
    int r = postgres_script(store.postgres, script, err);
    return r < 0 ? error_wrap(err, r, "apply migration %zu", version) : 0;
}

int store_migrate(struct error *err)
{
    int r = 0;
    for (size_t version = 1; r == 0 && version <= ARRAY_SIZE(migrations); version++)
        r = apply(version, err);
    return r ?: event_add_partitions(err);
}

#include "store/vault_key.h"

#include "store/internal.h"

static void read_key(struct row *row, struct vault_key *key)
{
    key->generation = row_int(row);
    key->salt = row_text(row);
    key->fingerprint = row_text(row);
    key->wrapped = row_text(row);
}

int vault_key_list(struct arena *arena, struct vault_key_list *ret, struct error *err)
{
    static const char sql[] =
        "SELECT generation, salt, fingerprint, wrapped FROM vault_keys ORDER BY generation";
    const PGresult *rows;
    int r = postgres_query(store.postgres, arena, sql, SQL_NO_PARAMS, &rows, err);
    if (r < 0)
        return r;
    READ_ROWS(arena, rows, PQntuples(rows), read_key, ret);
    return 0;
}

int vault_key_insert(const struct vault_key *key, struct error *err)
{
    return vault_key_rotate(&(struct vault_key_list){(struct vault_key *)key, 1}, err);
}

int vault_key_rotate(const struct vault_key_list *keys, struct error *err)
{
    static const char sql[] =
        "WITH given AS (SELECT * FROM json_to_recordset($keys)"
        "  AS given(generation bigint, salt text, fingerprint text, wrapped text)),"
        " replaced AS (UPDATE vault_keys SET fingerprint = given.fingerprint, wrapped = given.wrapped"
        "  FROM given WHERE vault_keys.generation = given.generation AND given.generation < $last)"
        " INSERT INTO vault_keys (generation, salt, fingerprint, wrapped)"
        " SELECT * FROM given WHERE generation = $last";
    cleanup_arena struct arena arena = {0};
    cJSON *items = json_add_array(json_new_object(&arena), "keys");
    for (const struct vault_key *key = keys->items; key < keys->items + keys->count; key++) {
        cJSON *item = json_append_object(items);
        json_add_int(item, "generation", key->generation);
        json_add_text(item, "salt", key->salt);
        json_add_text(item, "fingerprint", key->fingerprint);
        json_add_text(item, "wrapped", key->wrapped);
    }
    struct sql_params params =
        SQL_NAMED({"keys", json_print(&arena, items).data},
                  {"last", INT_TEXT(keys->items[keys->count - 1].generation)});
    return postgres_query(store.postgres, NULL, sql, params, NULL, err);
}

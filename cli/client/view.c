#include "view.h"

#include "../safe_text.h"
#include "../table.h"
#include "common/clock.h"
#include "common/text.h"

#define SHORT_SIZE 60

const cJSON *view_find(const cJSON *json, const char *path)
{
    cleanup_free char *copy = xstrdup(path);
    for (char *rest = copy; rest;)
        json = json_get(json, strsep(&rest, "."));
    return cJSON_IsNull(json) ? NULL : json;
}

const char *view_bytes(struct arena *arena, double bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    size_t unit = 0;
    for (; bytes >= KiB && unit + 1 < ARRAY_SIZE(units); unit++)
        bytes /= KiB;
    return arena_printf(arena, "%.*f %s", unit > 0, bytes, units[unit]);
}

static const char *text_of(struct arena *arena, const cJSON *value, const char *form);

static const char *join(struct arena *arena, const cJSON *container)
{
    cleanup_buffer struct buffer text = {0};
    const cJSON *member;
    cJSON_ArrayForEach(member, container)
        buffer_printf(&text, "%s%s%s%s", text.size ? " " : "", member->string ?: "",
                      member->string ? "=" : "", text_of(arena, member, "") ?: "-");
    return text.size ? arena_strdup(arena, buffer_text(&text)) : NULL;
}

static const char *text_of_number(struct arena *arena, const cJSON *value, const char *form)
{
    if (streq(form, "bytes"))
        return view_bytes(arena, value->valuedouble);
    if (streq(form, "usd"))
        return arena_printf(arena, "$%.4f", value->valuedouble / 1e6);
    return arena_printf(arena, "%.*f", json_is_int(value) ? 0 : 3, value->valuedouble);
}

static const char *text_of(struct arena *arena, const cJSON *value, const char *form)
{
    if (!value || cJSON_IsNull(value))
        return NULL;
    if (cJSON_IsBool(value))
        return cJSON_IsTrue(value) ? "yes" : "no";
    if (cJSON_IsNumber(value))
        return text_of_number(arena, value, form);
    const char *text = value->valuestring ?: join(arena, value);
    if (!text || !streq(form, "short") || strlen(text) <= SHORT_SIZE)
        return text;
    size_t size = SHORT_SIZE - utf8_unfinished_tail((struct slice){text, SHORT_SIZE});
    return arena_printf(arena, "%.*s...", (int)size, text);
}

static bool is_time(const char *path, const char *text)
{
    int64_t unix_ms;
    bool is_named_so = strstr(path, "_at") || strstr(path, "period_") || streq(path, "timestamp");
    return is_named_so && strchr(text, '.') && strchr(text, 'Z') && clock_parse(text, &unix_ms);
}

/* `source` is PATH[:FORM]. NULL if there is no such value. */
static const char *cell_of(struct arena *arena, const cJSON *json, const char *source)
{
    char *form = arena_strdup(arena, source);
    const char *path = strsep(&form, ":");
    const char *text = text_of(arena, view_find(json, path), form ?: "");
    if (text && is_time(path, text))
        return arena_printf(arena, "%.*sZ", (int)strcspn(text, "."), text);
    return text;
}

/* Adds the cells to `row` under their headings, and gives the headings. */
static const char *project(struct arena *arena, const cJSON *item, const char *columns, cJSON *row)
{
    cleanup_buffer struct buffer headings = {0};
    for (char *rest = arena_strdup(arena, columns); rest;) {
        const char *column = strsep(&rest, " ");
        const char *heading = arena_copy(arena, (struct slice){column, strcspn(column, "=:")});
        const char *equals = strchr(column, '=');
        const char *cell = cell_of(arena, item, equals ? equals + 1 : column);
        if (cell)
            cJSON_AddStringToObject(row, heading, cell);
        if (cell || !item)
            buffer_printf(&headings, "%s%s", headings.size ? " " : "", heading);
    }
    return arena_strdup(arena, buffer_text(&headings));
}

void view_list(const cJSON *items, const char *columns)
{
    cleanup_arena struct arena arena = {0};
    cJSON *rows = json_add_array(json_new_object(&arena), "rows");
    const cJSON *item;
    cJSON_ArrayForEach(item, items) {
        cleanup_arena struct arena scratch = {0};
        project(&scratch, item, columns, json_append_object(rows));
    }
    table_print(rows, project(&arena, NULL, columns, NULL));
}

void view_one(const cJSON *item, const char *columns)
{
    cleanup_arena struct arena arena = {0};
    cJSON *row = json_new_object(&arena);
    table_print_one(row, project(&arena, item, columns, row));
}

const char *view_format(struct arena *arena, const char *pattern, const cJSON *json,
                        const cJSON *other)
{
    cleanup_buffer struct buffer text = {0};
    for (char *rest = arena_strdup(arena, pattern); rest;) {
        buffer_append_text(&text, strsep(&rest, "{"));
        const char *source = strsep(&rest, "}");
        if (source)
            buffer_append_text(&text, cell_of(arena, json, source)
                                          ?: cell_of(arena, other, source) ?: "-");
    }
    return safe_text(arena, buffer_text(&text));
}

#include "table.h"

#include <ctype.h>
#include <locale.h>
#include <stdio.h>
#include <wchar.h>

#include "safe_text.h"

#define MOST_COLUMNS 16
#define GAP 2

static const char *cell_of(struct arena *arena, const cJSON *item, const char *key)
{
    const cJSON *value = json_get(item, key);
    if (!value || cJSON_IsNull(value))
        return "-";
    return safe_text(arena,
                     cJSON_IsString(value) ? value->valuestring : json_print(arena, value).data);
}

static int width_of(const char *text)
{
    cleanup_free wchar_t *wide = xzalloc((strlen(text) + 1) * sizeof *wide);
    size_t count = mbstowcs(wide, text, strlen(text));
    int width = count == (size_t)-1 ? -1 : wcswidth(wide, count);
    return width < 0 ? (int)strlen(text) : width;
}

static void print_cells(const char *const *cells, size_t row_count, size_t column_count)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    int widths[MOST_COLUMNS] = {0};
    for (size_t i = 0; i < row_count * column_count; i++)
        widths[i % column_count] = MAX(widths[i % column_count], width_of(cells[i]));
    for (size_t i = 0; i < row_count * column_count; i++)
        if ((i + 1) % column_count == 0)
            puts(cells[i]);
        else
            printf("%s%*s", cells[i], widths[i % column_count] + GAP - width_of(cells[i]), "");
}

static size_t split(struct arena *arena, const char *keys, const char *ret[MOST_COLUMNS])
{
    size_t count = 0;
    for (char *rest = arena_strdup(arena, keys); rest && count < MOST_COLUMNS;)
        ret[count++] = strsep(&rest, " ");
    return count;
}

static const char *heading_of(struct arena *arena, const char *key)
{
    char *heading = arena_strdup(arena, key);
    for (char *letter = heading; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    return heading;
}

void table_print(const cJSON *items, const char *keys)
{
    cleanup_arena struct arena arena = {0};
    const char *columns[MOST_COLUMNS];
    size_t column_count = split(&arena, keys, columns);
    size_t row_count = 1 + (size_t)cJSON_GetArraySize(items);
    const char **cells = arena_alloc(&arena, row_count * column_count * sizeof *cells);

    const char **next = cells;
    for (size_t i = 0; i < column_count; i++)
        *next++ = heading_of(&arena, columns[i]);
    const cJSON *item;
    cJSON_ArrayForEach(item, items)
        for (size_t i = 0; i < column_count; i++)
            *next++ = cell_of(&arena, item, columns[i]);
    print_cells(cells, row_count, column_count);
}

void table_print_one(const cJSON *item, const char *keys)
{
    cleanup_arena struct arena arena = {0};
    const char *names[MOST_COLUMNS];
    const char *cells[2 * MOST_COLUMNS];
    size_t count = split(&arena, keys, names);
    for (size_t i = 0; i < count; i++) {
        cells[2 * i] = heading_of(&arena, names[i]);
        cells[2 * i + 1] = cell_of(&arena, item, names[i]);
    }
    print_cells(cells, count, 2);
}

void table_print_json(const cJSON *json)
{
    cleanup_arena struct arena arena = {0};
    puts(safe_text(&arena, json_print(&arena, json).data));
}

#include "ops/event/type.h"

#include <inttypes.h>

#include "common/text.h"

#define AUDIT_PREFIX "audit."
#define BEFORE_ALL "0"
#define MOST_PATTERNS 64
#define LONGEST_PATTERN 100
/* The year 2255. Postgres multiplies in doubles, which hold microseconds exactly until then. */
#define END_OF_TIME_US (INT64_C(1) << 53)

static bool is_running(const cJSON *details)
{
    return streq(json_get_text(details, "status", ""), "running");
}

static bool has_expired(const cJSON *details)
{
    return streq(json_get_text(details, "reason", ""), "expired");
}

static bool has_broken(const cJSON *details)
{
    static const char *const reasons[] = {"failed", "lost", "evicted", "out_of_memory"};
    for (size_t i = 0; i < ARRAY_SIZE(reasons); i++)
        if (streq(json_get_text(details, "reason", ""), reasons[i]))
            return true;
    return false;
}

static bool was_stopped(const cJSON *details)
{
    return !has_expired(details) && !has_broken(details);
}

static bool is_first_call(const cJSON *details)
{
    return !json_get(details, "resumed");
}

static bool exited_well(const cJSON *details)
{
    return json_get_int(details, "exit_code", -1) == 0;
}

static bool exited_badly(const cJSON *details)
{
    return !exited_well(details);
}

/* Of entries that succeeded, and that name a sandbox. A type's rows are next to each other. */
static const struct source {
    const char *type;
    const char *action;
    bool (*holds)(const cJSON *details); /* NULL: always */
    bool is_second;                      /* its entry is another type first */
} catalog[] = {
    {"sandbox.created", "sandbox.create"},
    {"sandbox.ready", "sandbox.create", is_running, .is_second = true},
    {"sandbox.ready", "sandbox.ready"},
    {"sandbox.paused", "sandbox.paused"},
    {"sandbox.stopped", "sandbox.stop"},
    {"sandbox.stopped", "sandbox.delete"},
    {"sandbox.stopped", "sandbox.end", was_stopped},
    {"sandbox.timeout", "sandbox.end", has_expired},
    {"sandbox.error", "sandbox.end", has_broken},
    {"command.started", "command.execute", is_first_call},
    {"command.started", "process.start"},
    {"command.completed", "command.complete", exited_well},
    {"command.failed", "command.complete", exited_badly},
    {"file.written", "file.write"},
    {"file.written", "file.upload"},
    {"file.written", "archive.upload"},
    {"artifact.uploaded", "artifact.upload"},
    {"checkpoint.created", "checkpoint.create"},
    {"checkpoint.restored", "checkpoint.restore"},
};

#define FOR_EACH_SOURCE(each)                                                                      \
    for (const struct source *each = catalog; (each) < catalog + ARRAY_SIZE(catalog); (each)++)

struct event_types event_types_of(struct arena *arena, const struct feed_event *event)
{
    struct event_types types = {{arena_printf(arena, AUDIT_PREFIX "%s", event->action)}};
    if (event->has_failed || !event->sandbox_id)
        return types;

    cleanup_arena struct arena scratch = {0};
    cJSON *details = NULL;
    FOR_EACH_SOURCE(source) {
        struct error unused;
        if (!streq(source->action, event->action))
            continue;
        if (source->holds && !details &&
            json_parse(&scratch, slice_of(event->details), &details, &unused) < 0)
            details = NULL;
        if (!source->holds || source->holds(details))
            types.names[1 + source->is_second] = source->type;
    }
    return types;
}

/* Cuts the first pattern off a selection. Empty after the last. */
static struct slice next_pattern(const char **rest)
{
    struct slice pattern = {*rest, strcspn(*rest, ",")};
    *rest += pattern.size + ((*rest)[pattern.size] == ',');
    return pattern;
}

static bool is_of_audit(const char *text)
{
    return after_prefix(text, AUDIT_PREFIX);
}

static bool matches(struct slice pattern, const char *type)
{
    if (is_of_audit(pattern.data) != is_of_audit(type))
        return false;
    if (pattern.data[pattern.size - 1] == '*')
        return strncmp(pattern.data, type, pattern.size - 1) == 0;
    return strncmp(pattern.data, type, pattern.size) == 0 && !type[pattern.size];
}

bool event_selection_has(const char *selection, const char *type)
{
    for (struct slice pattern; (pattern = next_pattern(&selection)).size;)
        if (matches(pattern, type))
            return true;
    return false;
}

static bool is_known(const char *pattern)
{
    const char *end = pattern + strspn(pattern, "abcdefghijklmnopqrstuvwxyz0123456789_.");
    if (strlen(pattern) > LONGEST_PATTERN || (*end && !streq(end, "*")))
        return false;
    FOR_EACH_SOURCE(source)
        if (matches(slice_of(pattern), source->type))
            return true;
    return is_of_audit(pattern) && !streq(pattern, AUDIT_PREFIX);
}

static int refuse_pattern(const char *field, const char *pattern, struct error *err)
{
    cleanup_buffer struct buffer types = {0};
    FOR_EACH_SOURCE(source)
        if (source == catalog || !streq(source->type, source[-1].type))
            buffer_printf(&types, "%s, ", source->type);
    struct slice shown = {pattern, MIN(strlen(pattern), 60)};
    shown.size -= utf8_unfinished_tail(shown);
    cleanup_free char *of_audit = xasprintf(AUDIT_PREFIX "%s", pattern);
    bool could_be_action = !is_of_audit(pattern) && is_known(of_audit);
    return error_field(err, field,
                       "%s has \"%.*s\", but the types are %sand " AUDIT_PREFIX
                       "ACTION for each action of the audit log, as in %s; a * at the end stands "
                       "for any text",
                       field, (int)shown.size, shown.data, buffer_text(&types),
                       could_be_action ? of_audit : AUDIT_PREFIX "file.read");
}

int event_selection_read(struct arena *arena, const char *field, const cJSON *words,
                         const char **ret, struct error *err)
{
    cleanup_buffer struct buffer selection = {0};
    int count = 0;
    bool is_list = cJSON_IsArray(words);
    for (const cJSON *word = is_list ? words->child : words; word;
         word = is_list ? word->next : NULL) {
        char *rest = text_lower(arena_strdup(arena, word->valuestring));
        for (const char *pattern; (pattern = strsep(&rest, ", \t\r\n"));) {
            if (!*pattern)
                continue;
            if (!is_known(pattern))
                return refuse_pattern(field, pattern, err);
            if (++count > MOST_PATTERNS)
                return error_field(err, field, "%s has more than %d types", field, MOST_PATTERNS);
            buffer_printf(&selection, "%s%s", selection.size ? "," : "", pattern);
        }
    }
    *ret = count ? arena_copy(arena, buffer_slice(&selection)) : EVENT_SELECT_CATALOG;
    return 0;
}

const char *event_selection_actions(struct arena *arena, const char *selection)
{
    cleanup_buffer struct buffer actions = {0};
    FOR_EACH_SOURCE(source)
        if (event_selection_has(selection, source->type))
            buffer_printf(&actions, "%s,", source->action);
    for (struct slice pattern; (pattern = next_pattern(&selection)).size;) {
        if (!is_of_audit(pattern.data))
            continue;
        for (size_t i = strlen(AUDIT_PREFIX); i < pattern.size; i++)
            buffer_append(&actions, pattern.data[i] == '*' ? "%" : pattern.data + i, 1);
        buffer_append_text(&actions, ",");
    }
    return arena_copy(arena, buffer_slice(&actions));
}

const char *event_place_text(struct arena *arena, struct event_place place)
{
    if (!place.entry_id)
        return BEFORE_ALL;
    return arena_printf(arena, "%" PRId64 "_%" PRId64 "_%s", place.time_us, place.ordinal,
                        place.entry_id);
}

bool event_place_parse(struct arena *arena, const char *text, struct event_place *ret)
{
    *ret = (struct event_place){0};
    char *rest = arena_copy(arena, text_trim(slice_of(text)));
    if (streq(rest, BEFORE_ALL))
        return true;
    const char *time = strsep(&rest, "_");
    const char *ordinal = strsep(&rest, "_");
    ret->entry_id = rest;
    return rest && *rest && utf8_is_valid(slice_of(rest)) && text_to_int(time, &ret->time_us) &&
           ret->time_us >= 0 && ret->time_us <= END_OF_TIME_US &&
           text_to_int(ordinal, &ret->ordinal) && ret->ordinal >= 0;
}

void event_describe(const struct feed_event *event, const char *type, cJSON *out)
{
    json_add_text(out, "type", type);
    json_add_time(out, "timestamp", event->time_us / 1000);
    json_add_text(out, "org_id", event->actor.org_id);
    json_add_text(out, "sandbox_id", event->sandbox_id);
    json_add_text(out, "user_id", event->actor.user_id);
    json_add_text(out, "request_id", event->request_id);
    json_add_text(out, "audit_id", event->id);
    if (is_of_audit(type))
        json_add_text(out, "outcome", event->has_failed ? "failure" : "success");
    json_add_raw(out, "data", event->details);
}

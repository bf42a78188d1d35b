#include "ops/command/record.h"

#include <limits.h>

#include "common/crypto.h"
#include "protocol/agent_call.h"
#include "protocol/process_limits.h"

/* The end of the year 9999, the last that RFC 3339 can write. */
#define LATEST_TIME INT64_C(253402300799999)

const char *const record_statuses[] = {"running", "exited", "killed", "timed_out", "lost", NULL};

static const struct ending {
    const char *outcome;
    const char *status;
    const char *complaint; /* for clients that know only the status */
} endings[] = {
    {"unknown", "lost", "its exit status was lost"},
    {"exited", "exited"},
    {"signaled", "killed"},
    {"killed", "killed"},
    {"out_of_memory", "killed", "the sandbox ran out of memory"},
    {"timed_out", "timed_out"},
};

const char *record_outcomes_of(struct arena *arena, const char *status)
{
    const char *outcomes = streq(status, "running") ? status : "";
    for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
        if (streq(endings[i].status, status))
            outcomes = arena_printf(arena, "%s %s", outcomes, endings[i].outcome);
    return outcomes;
}

static const struct ending *ending_of(const cJSON *record)
{
    for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
        if (streq(endings[i].outcome, json_get_text(record, "outcome", "")))
            return &endings[i];
    return &endings[0];
}

const char *record_outcome(const cJSON *record)
{
    return ending_of(record)->outcome;
}

bool record_has_ended(const cJSON *record)
{
    return json_get(record, "outcome");
}

const char *record_status(const cJSON *record)
{
    return record_has_ended(record) ? ending_of(record)->status : "running";
}

bool record_has_open_log(const cJSON *record)
{
    return !record_has_ended(record) || cJSON_IsTrue(json_get(record, "log_open"));
}

int64_t record_count(const cJSON *record, const char *key)
{
    return MAX(json_get_int(record, key, 0), 0);
}

static bool is_short_command(const cJSON *command)
{
    size_t size = 0;
    const cJSON *word;
    cJSON_ArrayForEach(word, command) {
        if (!cJSON_IsString(word))
            return false;
        size += strlen(word->valuestring) + 1;
    }
    return cJSON_IsArray(command) && size <= PROCESS_REMEMBERED_COMMAND_BYTES;
}

static bool is_well_formed(const cJSON *record)
{
    return crypto_could_be_id(json_get_text(record, "process_id", "")) &&
           is_short_command(json_get(record, "command")) &&
           strlen(json_get_text(record, "name", "")) <= PROCESS_LONGEST_NAME &&
           strlen(json_get_text(record, "cwd", "")) < PATH_MAX;
}

static void add_null(cJSON *object, const char *key)
{
    json_add(object, key, cJSON_CreateNull());
}

static void describe_command(const cJSON *record, cJSON *object)
{
    json_add(object, "command", cJSON_Duplicate(json_get(record, "command"), true));
    json_add_bool(object, "command_truncated", cJSON_IsTrue(json_get(record, "command_truncated")));
    json_add_text_or_null(object, "working_dir", json_get_text(record, "cwd", NULL));
    json_add_text_or_null(object, "name", json_get_text(record, "name", NULL));
    json_add_bool(object, "background", cJSON_IsTrue(json_get(record, "background")));
    json_add_text(object, "restart", "never");
}

static void describe_life(const cJSON *record, cJSON *object)
{
    json_add_int(object, "pid", record_count(record, "pid"));
    json_add_text(object, "status", record_status(record));
    json_add_time(object, "started_at", MIN(record_count(record, "started_at"), LATEST_TIME));
    json_add_int(object, "duration_ms", record_count(record, "duration_ms"));
    if (!record_has_ended(record)) {
        add_null(object, "ended_at");
        add_null(object, "outcome");
        add_null(object, "exit_code");
        return;
    }
    json_add_time(object, "ended_at", MIN(record_count(record, "ended_at"), LATEST_TIME));
    json_add_text(object, "outcome", record_outcome(record));
    json_add_text(object, "last_error", ending_of(record)->complaint);
    int64_t exit_code = json_get_int(record, "exit_code", -1);
    if (exit_code >= 0)
        json_add_int(object, "exit_code", exit_code);
    else
        add_null(object, "exit_code");
}

static void describe_streams(const cJSON *record, cJSON *object)
{
    cJSON *log = json_add_object(object, "log");
    json_add_int(log, "stdout_bytes", record_count(record, "stdout_bytes"));
    json_add_int(log, "stderr_bytes", record_count(record, "stderr_bytes"));
    json_add_bool(object, "log_open", record_has_open_log(record));

    cJSON *input = json_add_object(object, "stdin");
    json_add_bool(input, "open", cJSON_IsTrue(json_get(record, "stdin_open")));
    json_add_int(input, "bytes", record_count(record, "stdin_bytes"));

    if (record_count(record, "cols") == 0) {
        add_null(object, "pty");
        return;
    }
    cJSON *terminal = json_add_object(object, "pty");
    json_add_int(terminal, "cols", record_count(record, "cols"));
    json_add_int(terminal, "rows", record_count(record, "rows"));
}

int record_describe(const cJSON *record, cJSON *object, struct error *err)
{
    if (!is_well_formed(record))
        return agent_misbehaved("a malformed record of a process", err);
    json_add_text(object, "process_id", json_get_text(record, "process_id", ""));
    describe_command(record, object);
    describe_life(record, object);
    describe_streams(record, object);
    return 0;
}

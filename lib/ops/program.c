#include "ops/program.h"

#include "common/budget.h"
#include "common/crypto.h"
#include "common/text.h"
#include "ops/settings.h"

#define USUAL_TIMEOUT_MS 60000
#define TIMEOUT_GRACE_MS 120000
#define EXIT_NOT_FOUND 127
#define MOST_LAST_WORDS 400

enum {
    OUTPUT,
    ERRORS
};

struct run {
    const struct sandbox *sandbox;
    const struct program *program;
    char id[ID_SIZE];
    int64_t timeout_ms;
    int64_t max_bytes;
    deadline_t overdue_at;
    deadline_t retry_until;
    bool is_started;
    struct lane {
        int64_t offset; /* of the next byte that we want from the agent */
        struct budgeted_buffer *kept;
    } lanes[2];
};

static int send_request(const struct run *run, struct agent_call *agent, struct error *err)
{
    const struct program *program = run->program;
    cleanup_arena struct arena arena = {0};
    cJSON *json = json_new_object(&arena);
    json_add_text(json, "sandbox_id", run->sandbox->id);
    json_add_text(json, "process_id", run->id);
    json_add_int(json, "heartbeat_ms", ops_config.heartbeat_ms);
    json_add_int(json, "stdout_offset", run->lanes[OUTPUT].offset);
    json_add_int(json, "stderr_offset", run->lanes[ERRORS].offset);
    json_add_int(json, "max_bytes", run->max_bytes);
    json_add_bool(json, "skip_dropped", true);
    json_add_bool(json, "passive", program->is_passive);

    bool sends_input = !run->is_started && program->input.size > 0;
    /* Without a command, an agent that has forgotten the id cannot start it a second time. */
    if (!run->is_started) {
        cJSON *words = json_add_array(json, "command");
        for (const char *const *word = program->argv; *word; word++)
            cJSON_AddItemToArray(words, cJSON_CreateStringReference(*word));
        json_add_text(json, "cwd", program->cwd);
        json_add_reference(json, "env", program->env);
        json_add_int(json, "timeout_ms", run->timeout_ms);
        json_add_bool(json, "stdin", sends_input);
    }
    return agent_call_open(agent,
                           &(struct agent_request){&run->sandbox->pod, MESSAGE_EXEC, json,
                                                   sends_input ? &program->input : NULL,
                                                   3 * ops_config.heartbeat_ms},
                           err);
}

static int take_data(struct run *run, const struct agent_reply *reply, struct error *err)
{
    struct lane *lane = &run->lanes[streq(json_get_text(reply->json, "stream", ""), "stderr")];
    int64_t offset = json_get_int(reply->json, "offset", -1);
    int64_t size = (int64_t)reply->raw.size;
    if (reply->type != MESSAGE_DATA || size == 0 || offset < lane->offset ||
        offset > run->max_bytes - size)
        return agent_misbehaved("something other than the output asked for", err);
    int r = budget_charge(lane->kept, reply->raw.size, err);
    if (r < 0)
        return r;
    buffer_append(&lane->kept->bytes, reply->raw.data, reply->raw.size);
    lane->offset = offset + size;
    return 0;
}

static struct slice finish_lane(struct lane *lane)
{
    return (struct slice){buffer_text(&lane->kept->bytes), lane->kept->bytes.size};
}

static struct program_result make_result(struct run *run, const cJSON *record)
{
    struct slice output = finish_lane(&run->lanes[OUTPUT]);
    return (struct program_result){
        .exit_code = json_get_int(record, "exit_code", -1),
        .has_timed_out = streq(json_get_text(record, "outcome", ""), "timed_out"),
        .output = output,
        .errors = finish_lane(&run->lanes[ERRORS]),
        .is_truncated = json_get_int(record, "stdout_bytes", 0) > (int64_t)output.size,
    };
}

static int follow(struct run *run, struct program_result *ret, struct error *err)
{
    cleanup_agent_call struct agent_call agent = {0};
    struct agent_reply reply;
    int r = send_request(run, &agent, err);
    while (r == 0 && (r = agent_call_receive(&agent, &reply, err)) == 0) {
        run->is_started = true;
        run->retry_until = NO_DEADLINE;
        if (reply.type == MESSAGE_EXEC_RESULT) {
            *ret = make_result(run, reply.json);
            return 0;
        }
        if (deadline_passed(run->overdue_at))
            return error_api(err, ERROR_UNAVAILABLE,
                             "the sandbox gave no result, long after a program's timeout");
        if (reply.type != MESSAGE_HEARTBEAT)
            r = take_data(run, &reply, err);
    }
    return r;
}

/* The agent's own line, as opposed to a 127 that the program passes on from one that it ran. */
static bool was_not_found(struct arena *arena, const char *name,
                          const struct program_result *result)
{
    const char *reason = after_prefix(result->errors.data, arena_printf(arena, "%s: ", name));
    return result->exit_code == EXIT_NOT_FOUND && reason &&
           (streq(reason, "command not found\n") || streq(reason, "No such file or directory\n"));
}

int program_run_in(const struct sandbox *sandbox, struct arena *arena,
                   const struct program *program, struct program_result *ret, struct error *err)
{
    struct run run = {
        sandbox,
        program,
        .timeout_ms = program->timeout_ms ?: USUAL_TIMEOUT_MS,
        .max_bytes = program->max_output_bytes ?: MiB,
        .retry_until = NO_DEADLINE,
        .lanes = {{.kept = budget_new_buffer(arena, sandbox->org_id)},
                  {.kept = budget_new_buffer(arena, sandbox->org_id)}},
    };
    crypto_random_id("cmd", run.id, sizeof run.id);
    run.overdue_at = deadline_in(run.timeout_ms + TIMEOUT_GRACE_MS);

    struct program_result result;
    int r;
    do
        r = follow(&run, &result, err);
    while (r == PEER_DOWN && peer_await_retry(&run.retry_until, ops_config.agent_retry_ms));
    if (r != 0)
        return r;
    if (was_not_found(arena, program->argv[0], &result))
        return program_refuse_missing(sandbox, program->argv[0], &program->source, err);
    *ret = result;
    return 0;
}

int program_run(struct call *call, const struct program *program, struct program_result *ret,
                struct error *err)
{
    int r = program_run_in(call->sandbox, call->arena, program, ret, err);
    bool is_lost = agent_was_lost(r, err);
    if (program->repetition == AT_MOST_ONCE && (r == 0 || is_lost))
        call->cannot_repeat = true;
    if (program->repetition == AT_MOST_ONCE && is_lost)
        error_details(err, "{\"outcome\":\"unknown\"}");
    return r;
}

int program_require(struct call *call, const char *name, const struct program_source *source,
                    struct error *err)
{
    const struct program search = {
        (const char *[]){"/bin/sh", "-c", "command -v -- \"$0\"", name, NULL},
        .max_output_bytes = 1,
    };
    struct program_result result;
    int r = program_run(call, &search, &result, err);
    if (r == 0 && result.exit_code != 0)
        return program_refuse_missing(call->sandbox, name, source, err);
    return r;
}

int program_refuse_missing(const struct sandbox *sandbox, const char *name,
                           const struct program_source *source, struct error *err)
{
    cleanup_buffer struct buffer ways = {0};
    if (source->debian_packages || source->toolkit_part) {
        buffer_append_text(&ways, "On the local stack, add it with");
        if (source->make_target)
            buffer_printf(&ways, " `make %s` in a checkout, or", source->make_target);
        if (source->debian_packages)
            buffer_printf(&ways, " `sudo apt-get install %s`%s", source->debian_packages,
                          source->toolkit_part ? " and" : "");
        if (source->toolkit_part)
            buffer_printf(&ways,
                          " `emberpod toolkit install %s` (in a checkout, `make toolkit PARTS=%s`)",
                          source->toolkit_part, source->toolkit_part);
        buffer_append_text(&ways, ". Elsewhere, name an image that has it");
    } else {
        buffer_append_text(&ways, "Name an image that has it");
    }
    if (source->image)
        buffer_printf(&ways, ", such as Emberpod's `%s`", source->image);
    if (source->setup)
        buffer_printf(&ways, ", or use a template whose setup runs `%s`", source->setup);
    else
        buffer_append_text(&ways, ", or use a template whose setup installs it");

    cleanup_arena struct arena arena = {0};
    return error_api(err, ERROR_PROGRAM_MISSING,
                     "this sandbox's image, \"%.100s\", lacks %.100s. %s", sandbox->spec.image,
                     program_last_words(&arena, slice_of(name)), buffer_text(&ways));
}

const char *program_last_words(struct arena *arena, struct slice output)
{
    struct slice said = text_trim(output);
    size_t size = MIN(said.size, MOST_LAST_WORDS);
    char *line = arena_copy(arena, (struct slice){said.data + said.size - size, size});
    for (size_t i = 0; i < size; i++)
        if ((uint8_t)line[i] < ' ' || line[i] == '\x7f')
            line[i] = ' ';
    utf8_mend(line);
    return line;
}

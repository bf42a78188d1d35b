#include "ops/git/run.h"

#include "common/text.h"
#include "ops/git/token.h"
#include "ops/rule/screen.h"
#include "protocol/egress_wire.h"
#include "protocol/errors.h"

#define USUAL_TIMEOUT_MS 300000
#define OTHER_WORDS 5 /* git -C DIRECTORY, "--" and the NULL */

/* Git runs it with sh, whose printf is built in, so no process has the token in its arguments. */
#define CREDENTIAL_HELPER                                                                          \
    "!f() { test \"$1\" != get || printf 'username=%s\\npassword=%s\\n' \"$EMBERPOD_GIT_USERNAME\" \"$EMBERPOD_GIT_TOKEN\"; }; f"

static const char *const usual_settings[] = {
    "credential.helper=", /* forgets the others, one of which might save what it is shown */
    "core.fsmonitor=false", "maintenance.auto=false",    "gc.auto=0",
    "color.ui=false",       "advice.detachedHead=false",
};

static const char *const usual_variables[][2] = {
    {"GIT_ALLOW_PROTOCOL", "https:http"}, /* the others run commands or read local files */
    {"GIT_TERMINAL_PROMPT", "0"},
    {"GIT_ASKPASS", ""},
    {"LC_ALL", "C"},
};

static const struct {
    const char *said;
    const char *reason;
    const char *advice;
} causes[] = {
    {EGRESS_REASON_PREFIX, "egress", ""},
    {"[rejected]", "rejected", ""},
    {"[remote rejected]", "rejected", ""},
    {"could not read Username", "authentication", ". Name a secret that is bound to this host"},
    {"Authentication failed", "authentication", ""},
    {"returned error: 403", "authentication", ""},
    {"' not found", "not_found", ""},
    {"not found in upstream", "not_found", ""},
    {"not a git repository", "no_repository", ". Give the repository's directory as path"},
    {"cannot change to", "no_repository", ""},
    {"already exists and is not an empty", "path_taken", ""},
};

void git_configure(struct git *git, const char *setting)
{
    cJSON_AddItemToArray(git->settings, cJSON_CreateString(setting));
}

struct git git_begin(struct call *call)
{
    struct git_options *options = call->request;
    const char **texts[] = {&options->path, &options->secret, &options->username};
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        if (*texts[i] && !**texts[i])
            *texts[i] = NULL;
    options->timeout_ms = options->timeout_ms ?: USUAL_TIMEOUT_MS;

    struct git git = {
        .call = call,
        .options = options,
        .directory = options->path,
        .deadline = deadline_in(options->timeout_ms),
        .settings = json_add_array(json_new_object(call->arena), "settings"),
        .env = json_new_object(call->arena),
    };
    for (size_t i = 0; i < ARRAY_SIZE(usual_settings); i++)
        git_configure(&git, usual_settings[i]);
    if (!options->runs_hooks)
        git_configure(&git, "core.hooksPath=/dev/null");
    for (size_t i = 0; i < ARRAY_SIZE(usual_variables); i++)
        json_add_text(git.env, usual_variables[i][0], usual_variables[i][1]);
    return git;
}

int git_log_in(struct git *git, const struct git_url *url, struct error *err)
{
    const char *usual = streq(url->host, "gitlab.com") ? "oauth2" : "x-access-token";
    const char *username = git->options->username ?: usual;
    if (strpbrk(username, ":\r\n"))
        return error_field(err, "username", "username must hold no colon or line break");
    const char *placeholder;
    int r = git_token_find(git->call, git->options->secret, url, &placeholder, err);
    if (r < 0 || !placeholder)
        return r;
    json_add_text(git->env, "EMBERPOD_GIT_USERNAME", username);
    json_add_text(git->env, "EMBERPOD_GIT_TOKEN", placeholder);
    git_configure(git, arena_printf(git->call->arena, "credential.%s.helper=%s", url->origin,
                                    CREDENTIAL_HELPER));
    return 0;
}

int git_screen(const struct git *git, const char *const *words, struct error *err)
{
    cJSON *command = json_add_array(json_new_object(git->call->arena), "command");
    for (; *words; words++)
        cJSON_AddItemToArray(command, cJSON_CreateString(*words));
    return screen_command(git->call, command, err);
}

static const char *const *command_of(const struct git *git, const struct git_step *step)
{
    size_t count = 0;
    while (step->words[count])
        count++;
    count += 2 * cJSON_GetArraySize(git->settings) + cJSON_GetArraySize(step->paths);
    const char **argv = arena_alloc(git->call->arena, (count + OTHER_WORDS) * sizeof *argv);
    const char **next = argv;
    const cJSON *item;

    *next++ = "git";
    *next++ = "-C";
    *next++ = git->directory ?: ".";
    cJSON_ArrayForEach(item, git->settings) {
        *next++ = "-c";
        *next++ = item->valuestring;
    }
    for (const char *const *word = step->words; *word; word++)
        *next++ = *word;
    if (step->paths)
        *next++ = "--";
    cJSON_ArrayForEach(item, step->paths)
        *next++ = arena_printf(git->call->arena, ":(literal)%s", item->valuestring);
    return argv;
}

int git_run_program(const struct git *git, struct program program, struct program_result *ret,
                    struct error *err)
{
    program.timeout_ms = MAX(git->deadline - deadline_in(0), 1);
    program.source = (struct program_source){program.argv[0], .image = "sandbox-slim"};
    int r = program_run(git->call, &program, ret, err);
    if (r == 0 && ret->has_timed_out)
        return git_fail(err, ERROR_GIT_FAILED, "timeout", "%s was stopped by the timeout of %s ms",
                        program.argv[0], INT_TEXT(git->options->timeout_ms));
    return r;
}

/* Without git's hints, which would crowd out the cause. */
static void append_complaints(struct buffer *out, const char *lines)
{
    while (*lines) {
        size_t size = strcspn(lines, "\n");
        if (size > 0 && !after_prefix(lines, "hint:")) {
            buffer_append(out, lines, size);
            buffer_append_text(out, "\n");
        }
        lines += size + (lines[size] == '\n');
    }
}

static int explain(const struct git *git, const char *subcommand,
                   const struct program_result *result, struct error *err)
{
    cleanup_buffer struct buffer said = {0};
    append_complaints(&said, result->errors.data);
    append_complaints(&said, result->output.data);
    const char *reason = "other", *advice = "";
    for (size_t i = 0; i < ARRAY_SIZE(causes); i++) {
        if (strstr(buffer_text(&said), causes[i].said)) {
            reason = causes[i].reason;
            advice = causes[i].advice;
            break;
        }
    }
    return git_fail(err, ERROR_GIT_FAILED, reason, "git %s exited with %s: %s%s", subcommand,
                    INT_TEXT(result->exit_code),
                    program_last_words(git->call->arena, buffer_slice(&said)), advice);
}

int git_run(struct git *git, const struct git_step *step, struct program_result *ret,
            struct error *err)
{
    const struct program program = {command_of(git, step), .env = git->env, .input = step->input,
                                    .repetition = step->repetition};
    struct program_result result;
    int r = git_run_program(git, program, &result, err);
    if (r < 0)
        return r;
    if (result.exit_code != 0 && !(step->is_question && result.exit_code == 1))
        return explain(git, step->words[0], &result, err);
    if (ret)
        *ret = result;
    return 0;
}

void git_note(struct call *call, const char *key, const char *text)
{
    /* The operation may be running again. */
    json_set_text(call->event_details, key, text);
}

void git_report(struct call *call, const char *key, const char *text)
{
    git_note(call, key, text);
    json_add_text_or_null(call->result, key, text);
}

#include "ops/git/checkout.h"
#include "ops/git/operations.h"
#include "protocol/errors.h"

#define MOST_FILES 1000
#define MOST_FILES_BYTES (64 * KiB)

struct commit_request {
    struct git_options options;
    const char *message;
    const cJSON *files;
    const char *branch;
    const char *author_name;
    const char *author_email;
};

static int read_files(const cJSON *value, struct arena *arena, void *member, struct error *err)
{
    int count = cJSON_IsArray(value) ? cJSON_GetArraySize(value) : 0;
    if (count < 1 || count > MOST_FILES)
        return error_field(
            err, "files",
            "files must be a list of 1 to %d paths. Leave it out to commit every change",
            MOST_FILES);
    size_t size = 0;
    const cJSON *item;
    cJSON_ArrayForEach(item, value) {
        if (!cJSON_IsString(item) || !*item->valuestring)
            return error_field(err, "files", "files has an item that is not a path in quotes");
        size += strlen(item->valuestring);
    }
    if (size > MOST_FILES_BYTES)
        return error_field(err, "files",
                           "files has more than 64 KiB of paths; name their directories");
    *(const cJSON **)member = value;
    return 0;
}

#define AT(member) offsetof(struct commit_request, member)
static const struct field fields[] = {
    GIT_PATH_FIELD,
    {"message", FIELD_NAME, AT(message), .is_required = true, .min = 1, .max = 64 * KiB},
    {"files", FIELD_CUSTOM, AT(files), .read = read_files, .reads_nothing = true,
     .schema = "{\"type\":\"array\",\"items\":{\"type\":\"string\"}}"},
    GIT_NAME_FIELD("branch", AT(branch)),
    {"author_name", FIELD_NAME, AT(author_name), .max = 255},
    {"author_email", FIELD_NAME, AT(author_email), .max = 255},
    GIT_HOOKS_FIELD,
    GIT_TIMEOUT_FIELD,
    {0},
};

static void set_identity(struct git *git, const struct commit_request *request)
{
    if (request->author_name && *request->author_name) {
        json_add_text(git->env, "GIT_AUTHOR_NAME", request->author_name);
        json_add_text(git->env, "GIT_COMMITTER_NAME", request->author_name);
    }
    if (request->author_email && *request->author_email) {
        json_add_text(git->env, "GIT_AUTHOR_EMAIL", request->author_email);
        json_add_text(git->env, "GIT_COMMITTER_EMAIL", request->author_email);
    }
}

/* Staging would pass a conflict's markers off as its resolution. */
static int refuse_conflicts(struct git *git, struct error *err)
{
    struct program_result unmerged;
    int r =
        git_run(git, &(struct git_step){GIT_WORDS("ls-files", "--unmerged", ":/")}, &unmerged, err);
    if (r == 0 && unmerged.output.size > 0)
        return git_fail(err, ERROR_GIT_FAILED, "conflict",
                        "a merge has left conflicts; resolve them and `git add` those files: %s",
                        program_last_words(git->call->arena, unmerged.output));
    return r;
}

static int switch_to(struct git *git, const char *branch, struct error *err)
{
    const char *current = NULL, *tip = NULL;
    int r = checkout_branch(git, &current, err);
    if (r < 0 || (current && streq(current, branch)))
        return r;
    r = checkout_commit(git, arena_printf(git->call->arena, "refs/heads/%s", branch), &tip, err);
    const struct git_step step = {
        GIT_WORDS("switch", "--quiet", tip ? "--no-guess" : "--create", branch)};
    return r ?: git_run(git, &step, NULL, err);
}

static int stage(struct git *git, const cJSON *files, struct error *err)
{
    const struct git_step add = {GIT_WORDS("add", "--all"), files};
    int r = git_run(git, &add, NULL, err);
    if (r == 0 || !files || err->kind != &ERROR_GIT_FAILED ||
        !strstr(err->message, "did not match"))
        return r;
    /* What `git rm` or `git mv` took away is in neither the index nor the tree, until it is reset.
     */
    return git_run(git, &(struct git_step){GIT_WORDS("reset", "--quiet"), files}, NULL, err)
               ?: git_run(git, &add, NULL, err);
}

static int commit(struct call *call, struct error *err)
{
    const struct commit_request *request = call->request;
    struct git git = git_begin(call);
    set_identity(&git, request);
    git_note(call, "path", git.directory);

    const struct git_step compare = {
        GIT_WORDS("diff", "--cached", "--quiet", "--no-ext-diff", "--no-textconv", "--no-relative"),
        request->files, .is_question = true};
    struct program_result difference = {0};
    int r = git_screen(&git, GIT_WORDS("git", "commit"), err) ?: refuse_conflicts(&git, err);
    if (r == 0 && request->branch)
        r = switch_to(&git, request->branch, err);
    r = r ?: stage(&git, request->files, err) ?: git_run(&git, &compare, &difference, err);
    /* A merge needs its commit even if it changes no file. */
    const char *merged = NULL;
    if (r == 0 && difference.exit_code == 0)
        r = checkout_commit(&git, "MERGE_HEAD", &merged, err);
    if (r < 0)
        return r;

    bool has_changes = difference.exit_code != 0 || merged;
    const struct git_step record = {
        GIT_WORDS("commit", "--quiet", "--no-gpg-sign", "--cleanup=whitespace", "--file=-"),
        request->files, slice_of(request->message), AT_MOST_ONCE};
    if (has_changes && (r = git_run(&git, &record, NULL, err)) < 0)
        return r;
    json_add_bool(call->result, "committed", has_changes);
    return checkout_report(&git, err);
}

const struct operation op_git_commit = {
    .name = "git.commit",
    .run = commit,
    .fields = fields,
    .request_size = sizeof(struct commit_request),
    .scope = SCOPE_EXECUTE,
    .role = ROLE_OPERATOR,
    .audit = "git.commit",
    .needs_agent = true,
};

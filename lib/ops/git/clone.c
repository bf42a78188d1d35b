#include "common/text.h"
#include "ops/git/checkout.h"
#include "ops/git/operations.h"
#include "protocol/pod_layout.h"

struct clone_request {
    struct git_options options;
    const struct git_url *url;
    const char *branch;
    int64_t depth;
    bool wants_submodules;
};

#define AT(member) offsetof(struct clone_request, member)
static const struct field fields[] = {
    GIT_URL_FIELD("url", AT(url), .is_required = true),
    GIT_PATH_FIELD,
    GIT_NAME_FIELD("branch", AT(branch)),
    {"depth", FIELD_INT, AT(depth), .min = 1, .max = INT32_MAX},
    {"submodules", FIELD_BOOL, AT(wants_submodules)},
    GIT_SECRET_FIELD,
    GIT_USERNAME_FIELD,
    GIT_TIMEOUT_FIELD,
    {0},
};

/* NULL if the URL suggests none. */
static const char *destination_of(struct arena *arena, const struct clone_request *request)
{
    const char *path = request->options.path;
    if (!path) {
        const char *project = git_url_project(arena, request->url);
        const char *slash = strrchr(project, '/');
        path = slash ? slash + 1 : project;
        if (!*path || streq(path, ".") || streq(path, "..") || streq(path, ".git"))
            return NULL;
    }
    char *whole =
        *path == '/' ? arena_strdup(arena, path) : arena_printf(arena, POD_WORKSPACE "/%s", path);
    for (size_t size = strlen(whole); size > 1 && whole[size - 1] == '/'; size--)
        whole[size - 1] = '\0';
    return whole;
}

static int fetch(struct git *git, const struct clone_request *request, const char *path,
                 struct error *err)
{
    struct arena *arena = git->call->arena;
    const char *words[12] = {"clone", "--quiet", "--origin=origin"};
    const char **next = words + 3;
    if (request->branch)
        *next++ = arena_printf(arena, "--branch=%s", request->branch);
    if (request->depth)
        *next++ = arena_printf(arena, "--depth=%s", INT_TEXT(request->depth));
    if (request->wants_submodules)
        *next++ = "--recurse-submodules";
    *next++ = "--";
    *next++ = request->url->text;
    *next = path;
    return git_run(git, &(struct git_step){words, .repetition = AT_MOST_ONCE}, NULL, err);
}

static int clone_repository(struct call *call, struct error *err)
{
    const struct clone_request *request = call->request;
    struct git git = git_begin(call);
    const char *path = destination_of(call->arena, request);
    if (!path)
        return error_field(err, "path", "url ends with no repository's name, so give a path");
    git_report(call, "url", request->url->text);
    git_report(call, "path", path);

    git.directory = NULL;
    int r = git_screen(&git, GIT_WORDS("git", "clone", request->url->text, path), err)
        ?: git_log_in(&git, request->url, err) ?: fetch(&git, request, path, err);
    git.directory = path;
    return r ?: checkout_report(&git, err);
}

const struct operation op_git_clone = {
    .name = "git.clone",
    .run = clone_repository,
    .fields = fields,
    .request_size = sizeof(struct clone_request),
    .scope = SCOPE_EXECUTE,
    .role = ROLE_OPERATOR,
    .audit = "git.clone",
    .needs_agent = true,
};

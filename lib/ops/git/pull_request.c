/* Opens a pull or merge request, or finds the one that is open, so it is safe to repeat. */
#include "ops/git/checkout.h"
#include "ops/git/forge_call.h"
#include "ops/git/operations.h"
#include "ops/git/token.h"

struct pull_request {
    struct git_options options;
    const char *remote;
    const struct git_url *url;
    const char *provider;
    const struct git_url *api_url;
    struct proposal proposal;
};

#define AT(member) offsetof(struct pull_request, member)
static const struct field fields[] = {
    GIT_PATH_FIELD,
    {"title", FIELD_NAME, AT(proposal.title), .is_required = true, .min = 1, .max = KiB},
    {"body", FIELD_TEXT, AT(proposal.body), .max = 64 * KiB},
    GIT_NAME_FIELD("head", AT(proposal.head)),
    GIT_NAME_FIELD("head_owner", AT(proposal.head_owner)),
    GIT_NAME_FIELD("base", AT(proposal.base)),
    {"draft", FIELD_BOOL, AT(proposal.is_draft)},
    GIT_NAME_FIELD("remote", AT(remote)),
    GIT_URL_FIELD("url", AT(url)),
    {"provider", FIELD_CHOICE, AT(provider), .choices = forge_names},
    GIT_URL_FIELD("api_url", AT(api_url)),
    GIT_SECRET_FIELD,
    GIT_TIMEOUT_FIELD,
    {0},
};

struct opening {
    struct call *call;
    const struct pull_request *request;
    struct git git;
    struct git_url repository;
    struct git_url api;
    struct forge_client client;
    struct proposal proposal;
    const char *project_url; /* in the API */
};

static int read_checkout(struct opening *opening, struct error *err)
{
    const struct pull_request *request = opening->request;
    int r = 0;
    if (request->url && request->remote)
        return error_field(err, "url", "give either remote or url");
    if (request->url)
        opening->repository = *request->url;
    else
        r = checkout_push_url(&opening->git, request->remote ?: "origin", &opening->repository,
                              err);
    if (r < 0 || opening->proposal.head)
        return r;
    return checkout_require_branch(&opening->git, "head", &opening->proposal.head, err);
}

static int choose_forge(struct opening *opening, struct error *err)
{
    const struct pull_request *request = opening->request;
    const struct forge *forge = opening->client.forge =
        forge_find(request->provider, opening->repository.host);
    if (!forge)
        return error_field(err, "provider",
                           "say in provider whether %.253s is a github or a gitlab",
                           opening->repository.host);
    if (opening->proposal.head_owner && !forge->takes_head_owner)
        return error_field(err, "head_owner", "head_owner is only for GitHub");
    struct arena *arena = opening->call->arena;
    if (request->api_url)
        opening->api = *request->api_url;
    else if (!git_url_parse(arena, forge_api_url(arena, forge, &opening->repository),
                            &opening->api))
        return error_field(err, "api_url", "give the address of the server's API as api_url");
    return 0;
}

/* A server may live under a path, which its API's address then has too. */
static const char *name_project(const struct opening *opening)
{
    struct git_url url = opening->repository;
    const char *api_path = opening->api.path,
               *end = strstr(api_path, opening->client.forge->own_api_path);
    size_t root = end ? (size_t)(end - api_path) : 0;
    if (strncmp(url.path, api_path, root) == 0 && url.path[root] == '/')
        url.path += root;
    return git_url_project(opening->call->arena, &url);
}

static int locate_project(struct opening *opening, struct error *err)
{
    cleanup_buffer struct buffer path = {0};
    opening->proposal.project = name_project(opening);
    if (!opening->client.forge->append_project_path(&path, opening->proposal.project))
        return error_field(err, "url",
                           "%.300s is not a repository's own address, such as %.200s/owner/name",
                           opening->repository.text, opening->repository.origin);
    opening->project_url =
        arena_printf(opening->call->arena, "%s%s", opening->api.text, buffer_text(&path));
    return 0;
}

static int log_in(struct opening *opening, struct error *err)
{
    int r = git_token_find(opening->call, opening->request->options.secret, &opening->api,
                           &opening->client.placeholder, err);
    if (r == 0 && !opening->client.placeholder)
        return error_field(err, "secret", "name a secret that is bound to %.300s",
                           opening->api.origin);
    return r;
}

static int choose_base(struct opening *opening, struct error *err)
{
    if (opening->proposal.base)
        return 0;
    struct forge_reply reply;
    int r = forge_call(&opening->client, opening->project_url, NULL, &reply, err);
    if (r != 0)
        return r;
    opening->proposal.base = json_get_text(reply.json, "default_branch", "");
    return reply.status == 200 && git_name_is_valid(opening->proposal.base)
               ? 0
               : forge_refuse(&opening->client, &reply, err);
}

/* NULL if there is none. */
static int find_open(const struct opening *opening, const cJSON **ret, struct error *err)
{
    const struct forge *forge = opening->client.forge;
    cleanup_buffer struct buffer url = {0};
    buffer_printf(&url, "%s/%s?", opening->project_url, forge->collection);
    forge->append_search_query(&url, &opening->proposal);
    struct forge_reply reply;
    int r = forge_call(&opening->client, buffer_text(&url), NULL, &reply, err);
    if (r != 0)
        return r;
    const cJSON *item = reply.status == 200 && cJSON_IsArray(reply.json) ? reply.json->child : NULL;
    /* GitLab also lists those from a fork's branch of the same name. */
    while (item &&
           json_get_int(item, "source_project_id", 0) != json_get_int(item, "target_project_id", 0))
        item = item->next;
    *ret = item;
    return 0;
}

static int submit(struct opening *opening, struct error *err)
{
    struct call *call = opening->call;
    const struct forge *forge = opening->client.forge;
    cJSON *body = json_new_object(call->arena);
    forge->describe(call->arena, &opening->proposal, body);
    const char *url = arena_printf(call->arena, "%s/%s", opening->project_url, forge->collection);
    struct forge_reply reply;
    int r = forge_call(&opening->client, url, body, &reply, err);
    if (r != 0)
        return r;
    const cJSON *opened = reply.status == 201 ? reply.json : NULL;
    if (reply.status == forge->duplicate_status && (r = find_open(opening, &opened, err)) < 0)
        return r;

    /* Callers will show it as a link. */
    struct git_url page;
    int64_t number = json_get_int(opened, forge->number_key, 0);
    if (number < 1 || !git_url_parse(call->arena, json_get_text(opened, forge->url_key, ""), &page))
        return forge_refuse(&opening->client, &reply, err);
    json_add_bool(call->result, "created", reply.status == 201);
    json_add_int(call->result, "number", number);
    git_report(call, "url", page.text);
    git_report(call, "provider", forge->name);
    git_report(call, "head", opening->proposal.head);
    git_report(call, "base", opening->proposal.base);
    return 0;
}

static int open_pull_request(struct call *call, struct error *err)
{
    const struct pull_request *request = call->request;
    struct opening opening = {call, request, git_begin(call), .proposal = request->proposal};
    opening.client.git = &opening.git;
    int r = read_checkout(&opening, err);
    if (r != 0 || (r = choose_forge(&opening, err)) != 0 ||
        (r = locate_project(&opening, err)) != 0)
        return r;
    git_note(call, "repository", opening.repository.text);
    return git_screen(&opening.git, GIT_WORDS("git", "pull-request", opening.repository.text, opening.proposal.head), err)
        ?: log_in(&opening, err) ?: choose_base(&opening, err) ?: submit(&opening, err);
}

const struct operation op_git_pull_request = {
    .name = "git.pull_request",
    .run = open_pull_request,
    .fields = fields,
    .request_size = sizeof(struct pull_request),
    .scope = SCOPE_EXECUTE,
    .role = ROLE_OPERATOR,
    .audit = "git.pull_request",
    .needs_agent = true,
};

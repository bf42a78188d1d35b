#include "ops/git/forge.h"

#include <strings.h>

#include "common/text.h"

static bool is_github_name(const char *name, size_t size)
{
    static const char allowed[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_.";
    return strspn(name, allowed) == size && strspn(name, ".") < size;
}

static bool github_project(struct buffer *out, const char *project)
{
    const char *slash = strchr(project, '/');
    buffer_printf(out, "/repos/%s", project);
    return slash && is_github_name(project, slash - project) &&
           is_github_name(slash + 1, strlen(slash + 1));
}

/* GitHub ignores a `head` that lacks its owner, and would list other branches' requests. */
static void github_search(struct buffer *out, const struct proposal *proposal)
{
    cleanup_free char *own =
        xasprintf("%.*s", (int)strcspn(proposal->project, "/"), proposal->project);
    cleanup_free char *head = xasprintf("%s:%s", proposal->head_owner ?: own, proposal->head);
    buffer_append_text(out, "state=open");
    text_append_parameter(out, "head", head);
    text_append_parameter(out, "base", proposal->base);
}

static void github_describe(struct arena *arena, const struct proposal *proposal, cJSON *out)
{
    json_add_text(out, "title", proposal->title);
    json_add_text(out, "body", proposal->body);
    json_add_text(out, "head",
                  proposal->head_owner
                      ? arena_printf(arena, "%s:%s", proposal->head_owner, proposal->head)
                      : proposal->head);
    json_add_text(out, "base", proposal->base);
    json_add_bool(out, "draft", proposal->is_draft);
}

static bool gitlab_project(struct buffer *out, const char *project)
{
    buffer_append_text(out, "/projects/");
    text_append_percent_encoded(out, project);
    return strchr(project, '/') && !strstr(project, "/-/");
}

static void gitlab_search(struct buffer *out, const struct proposal *proposal)
{
    buffer_append_text(out, "state=opened");
    text_append_parameter(out, "source_branch", proposal->head);
    text_append_parameter(out, "target_branch", proposal->base);
}

static void gitlab_describe(struct arena *arena, const struct proposal *proposal, cJSON *out)
{
    bool needs_mark =
        proposal->is_draft && strncasecmp(proposal->title, "Draft:", strlen("Draft:")) != 0;
    json_add_text(out, "title",
                  arena_printf(arena, "%s%s", needs_mark ? "Draft: " : "", proposal->title));
    json_add_text(out, "description", proposal->body);
    json_add_text(out, "source_branch", proposal->head);
    json_add_text(out, "target_branch", proposal->base);
}

static const struct forge forges[] = {
    {
        .name = "github",
        .public_host = "github.com",
        .public_api = "https://api.github.com",
        .own_api_path = "/api/v3",
        .header = "Accept: application/vnd.github+json",
        .collection = "pulls",
        .duplicate_status = 422,
        .takes_head_owner = true,
        .number_key = "number",
        .url_key = "html_url",
        .append_project_path = github_project,
        .append_search_query = github_search,
        .describe = github_describe,
    },
    {
        .name = "gitlab",
        .public_host = "gitlab.com",
        .public_api = "https://gitlab.com/api/v4",
        .own_api_path = "/api/v4",
        .header = "Accept: application/json",
        .collection = "merge_requests",
        .duplicate_status = 409,
        .number_key = "iid",
        .url_key = "web_url",
        .append_project_path = gitlab_project,
        .append_search_query = gitlab_search,
        .describe = gitlab_describe,
    },
};

const char *const forge_names[] = {"github", "gitlab", NULL};

const struct forge *forge_find(const char *name, const char *host)
{
    for (size_t i = 0; i < ARRAY_SIZE(forges); i++)
        if (name ? streq(name, forges[i].name) : streq(host, forges[i].public_host))
            return &forges[i];
    return NULL;
}

const char *forge_api_url(struct arena *arena, const struct forge *forge, const struct git_url *url)
{
    return streq(url->host, forge->public_host)
               ? forge->public_api
               : arena_printf(arena, "%s%s", url->origin, forge->own_api_path);
}

#include "ops/git/names.h"

#include <curl/curl.h>
#include <stdio.h>

#include "common/text.h"

#define LONGEST_URL 2048
#define LONGEST_NAME 255

static void release_url(CURLU **url)
{
    curl_url_cleanup(*url);
}

static char *part_of(struct arena *arena, CURLU *url, CURLUPart which, unsigned flags)
{
    char *part = NULL;
    char *copy =
        curl_url_get(url, which, &part, flags) == CURLUE_OK ? arena_strdup(arena, part) : NULL;
    curl_free(part);
    return copy;
}

static bool cut_suffix(char *text, const char *suffix)
{
    size_t size = strlen(text), suffix_size = strlen(suffix);
    if (size < suffix_size || !streq(text + size - suffix_size, suffix))
        return false;
    text[size - suffix_size] = '\0';
    return true;
}

/* Without its final dot, a name such as "7." would be an address to git. */
static bool reads_as_itself(struct arena *arena, const char *host)
{
    CLEANUP(release_url) CURLU *url = curl_url();
    return curl_url_set(url, CURLUPART_URL, arena_printf(arena, "http://%s", host), 0) ==
               CURLUE_OK &&
           streq(part_of(arena, url, CURLUPART_HOST, 0) ?: "", host);
}

bool git_url_parse(struct arena *arena, const char *text, struct git_url *ret)
{
    CLEANUP(release_url) CURLU *url = curl_url();
    if (strlen(text) > LONGEST_URL || strpbrk(text, "?#\\") || !utf8_is_valid(slice_of(text)) ||
        curl_url_set(url, CURLUPART_URL, text, 0) != CURLUE_OK)
        return false;
    const char *scheme = part_of(arena, url, CURLUPART_SCHEME, 0) ?: "";
    char *host = part_of(arena, url, CURLUPART_HOST, 0);
    char *path = part_of(arena, url, CURLUPART_PATH, 0);
    int64_t port;
    if ((!streq(scheme, "https") && !streq(scheme, "http")) || !host || !path ||
        !text_to_int(part_of(arena, url, CURLUPART_PORT, CURLU_DEFAULT_PORT) ?: "", &port))
        return false;

    if (strstr(host, ".."))
        return false;
    cut_suffix(host, ".");
    text_lower(host);
    /* The origin becomes part of a setting's name, where "=" and "*" mean something. */
    if (!*host || host[strspn(host, "abcdefghijklmnopqrstuvwxyz0123456789-_.[]:")] ||
        !reads_as_itself(arena, host))
        return false;
    while (cut_suffix(path, "/"))
        continue;

    const char *unusual_port = part_of(arena, url, CURLUPART_PORT, CURLU_NO_DEFAULT_PORT);
    const char *origin = arena_printf(arena, "%s://%s%s%s", scheme, host, unusual_port ? ":" : "",
                                      unusual_port ?: "");
    *ret = (struct git_url){
        .text = arena_printf(arena, "%s%s", origin, path),
        .origin = origin,
        .host = host,
        .port = (int)port,
        .path = path,
        .is_https = streq(scheme, "https"),
        .had_credentials =
            part_of(arena, url, CURLUPART_USER, 0) || part_of(arena, url, CURLUPART_PASSWORD, 0),
    };
    return true;
}

const char *git_url_project(struct arena *arena, const struct git_url *url)
{
    const char *written = url->path + strspn(url->path, "/");
    char *project = arena_strdup(arena, written);
    if (!text_percent_decode(project, false) || !utf8_is_valid(slice_of(project)))
        project = arena_strdup(arena, written);
    cut_suffix(project, ".git");
    cut_suffix(project, "/");
    return project;
}

bool git_name_is_valid(const char *name)
{
    size_t size = strlen(name);
    if (size == 0 || size > LONGEST_NAME || !utf8_is_valid(slice_of(name)))
        return false;
    for (const char *letter = name; *letter; letter++)
        if ((uint8_t)*letter <= ' ' || strchr("\x7f~^:?*[\\", *letter))
            return false;

    static const char *const forbidden[] = {"..", "//", "/.", ".lock/", "@{"};
    char framed[LONGEST_NAME + sizeof "//"];
    snprintf(framed, sizeof framed, "/%s/", name);
    for (size_t i = 0; i < ARRAY_SIZE(forbidden); i++)
        if (strstr(framed, forbidden[i]))
            return false;
    return *name != '-' && name[size - 1] != '.' && !streq(name, "@") && !streq(name, "HEAD");
}

static const char *trimmed(struct arena *arena, const cJSON *value)
{
    return cJSON_IsString(value) ? arena_copy(arena, text_trim(slice_of(value->valuestring))) : "";
}

/* No message repeats the URL, which may hold a token. */
int git_read_url(const cJSON *value, struct arena *arena, void *member, struct error *err)
{
    const char *field = value->string;
    struct git_url *url = arena_alloc(arena, sizeof *url);
    if (!git_url_parse(arena, trimmed(arena, value), url))
        return error_field(
            err, field,
            "%s must look like https://github.com/owner/name, with no space, query or fragment, in at most %d bytes. SSH is not supported",
            field, LONGEST_URL);
    if (url->had_credentials)
        return error_field(
            err, field,
            "%s must hold no user name or token, since git would save it in the workspace. Use the fields secret and username",
            field);
    *(const struct git_url **)member = url;
    return 0;
}

int git_read_name(const cJSON *value, struct arena *arena, void *member, struct error *err)
{
    const char *name = trimmed(arena, value);
    name = after_prefix(name, "refs/heads/") ?: name;
    if (!git_name_is_valid(name))
        return error_field(
            err, value->string,
            "%s must be a name that git allows: up to %d bytes, with no dash at the start, and no space, \"..\" or any of ~^:?*[\\",
            value->string, LONGEST_NAME);
    *(const char **)member = name;
    return 0;
}

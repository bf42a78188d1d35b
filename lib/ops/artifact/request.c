#include "ops/artifact/request.h"

#include <inttypes.h>
#include <strings.h>

#include "common/crypto.h"
#include "common/text.h"
#include "ops/account/access.h"
#include "ops/file/request.h"
#include "ops/sandbox/describe.h"

#define LONGEST_LIFETIME_SECONDS 315360000
#define TOKEN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789!#$&^_.+-"
#define AT(member) offsetof(struct label_request, member)

const struct field label_request_fields[] = {
    PATH_FIELD("path", AT(path), true),
    {"content_type", FIELD_NAME, AT(content_type), .max = 255},
    {"expires_in", FIELD_INT, AT(expires_in), .min = 1, .max = LONGEST_LIFETIME_SECONDS},
    SANDBOX_METADATA_FIELD(AT(metadata)),
    {0},
};

static const char *content_type_of(const char *path)
{
    static const char *const types[][2] = {
        {".csv", "text/csv"},          {".gif", "image/gif"},         {".gz", "application/gzip"},
        {".html", "text/html"},        {".jpeg", "image/jpeg"},       {".jpg", "image/jpeg"},
        {".json", "application/json"}, {".log", "text/plain"},        {".md", "text/markdown"},
        {".mp4", "video/mp4"},         {".pdf", "application/pdf"},   {".png", "image/png"},
        {".svg", "image/svg+xml"},     {".tar", "application/x-tar"}, {".tgz", "application/gzip"},
        {".txt", "text/plain"},        {".webp", "image/webp"},       {".xml", "application/xml"},
        {".zip", "application/zip"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(types); i++)
        if (strcasecmp(strrchr(path, '.') ?: "", types[i][0]) == 0)
            return types[i][1];
    return "application/octet-stream";
}

/* It goes into a header as it is. */
static bool is_content_type(const char *text)
{
    for (const char *each = text; *each; each++)
        if (*each < ' ' || *each > '~')
            return false;
    for (int half = 0; half < 2; half++) {
        size_t size = strspn(text, TOKEN_CHARACTERS);
        if (size == 0 || (half == 0 && text[size++] != '/'))
            return false;
        text += size;
    }
    return !*text || text[strspn(text, " ")] == ';';
}

int artifact_read_label(struct call *call, struct artifact_label *ret, struct error *err)
{
    const struct label_request *request = call->request;
    call->event_details = json_new_object(call->arena);
    json_add_text(call->event_details, "path", request->path);

    bool has_type = request->content_type && *request->content_type;
    if (has_type && !is_content_type(request->content_type))
        return error_field(err, "content_type",
                           "content_type must be a media type in ASCII, such as text/csv or "
                           "\"text/plain; charset=utf-8\", but is \"%.100s\"",
                           request->content_type);
    *ret = (struct artifact_label){
        .org_id = call->sandbox->org_id,
        .sandbox_id = call->sandbox->id,
        .path = request->path,
        .content_type = has_type ? request->content_type : content_type_of(request->path),
        .metadata = request->metadata ? json_print(call->arena, request->metadata).data : "{}",
    };
    return 0;
}

int artifact_read_checksum(const cJSON *value, struct arena *arena, void *member, struct error *err)
{
    char *text =
        text_lower(arena_copy(arena, text_trim(slice_of(cJSON_GetStringValue(value) ?: ""))));
    const char *hex = after_prefix(text, "sha256:") ?: text;
    if (strlen(hex) != SHA256_HEX_SIZE - 1 || hex[strspn(hex, "0123456789abcdef")])
        return error_field(err, "checksum",
                           "checksum must be a SHA-256 in 64 hex digits, as sha256sum prints it");
    *(const char **)member = hex;
    return 0;
}

int artifact_check_checksum(const char *promised, const char *actual, struct error *err)
{
    if (!promised || streq(promised, actual))
        return 0;
    int r = error_api(err, ERROR_CHECKSUM_MISMATCH,
                      "the bytes that came have the SHA-256 %s, not %s", actual, promised);
    error_details(err, "{\"checksum\":\"%s\"}", actual);
    return r;
}

int artifact_refuse_size(const char *what, int64_t size, struct error *err)
{
    int r = error_api(err, ERROR_FILE_TOO_LARGE,
                      "%.400s %" PRId64 " bytes, and an artifact has at most %" PRId64
                      " (MAX_ARTIFACT_BYTES)",
                      what, size, artifact_config.most_bytes);
    error_details(err, "{\"limit\":%" PRId64 "}", artifact_config.most_bytes);
    return r;
}

void artifact_attribute(struct call *call, const struct artifact_label *label)
{
    call->caller.actor.org_id = label->org_id;
    call_attribute(call, label->sandbox_id);
}

int artifact_admit(struct call *call, const struct artifact_label *label, enum role needed,
                   struct error *err)
{
    if (!streq(label->org_id, call->caller.actor.org_id))
        return -ENOENT;
    artifact_attribute(call, label);
    return access_check_origin(call, label->sandbox_id, needed, err);
}

int artifact_refuse_unknown(const struct call *call, struct error *err)
{
    return error_api(err, ERROR_ARTIFACT_NOT_FOUND,
                     "there is no artifact \"%.64s\"; it may have expired or been deleted",
                     call->item_id);
}

void artifact_note(struct call *call, const struct artifact *artifact)
{
    call->event_details = json_new_object(call->arena);
    json_add_text(call->event_details, "artifact_id", artifact->label.id);
    json_add_text(call->event_details, "path", artifact->label.path);
    json_add_int(call->event_details, "size", artifact->bytes.size);
}

int artifact_find(struct call *call, enum role needed, struct artifact *ret, struct error *err)
{
    int r = crypto_could_be_id(call->item_id) ? artifact_load(call->arena, call->item_id, ret, err)
                                              : -ENOENT;
    if ((r = r ?: artifact_admit(call, &ret->label, needed, err)) == 0)
        artifact_note(call, ret);
    return r == -ENOENT ? artifact_refuse_unknown(call, err) : r;
}

void artifact_describe_label(const struct artifact_label *label, cJSON *out)
{
    json_add_text(out, "id", label->id);
    json_add_text(out, "sandbox_id", label->sandbox_id);
    json_add_text(out, "org_id", label->org_id);
    json_add_text(out, "path", label->path);
    json_add_text(out, "content_type", label->content_type);
    json_add_raw(out, "metadata", label->metadata);
    json_add_time(out, "created_at", label->created_at);
    if (label->expires_at)
        json_add_time(out, "expires_at", label->expires_at);
}

void artifact_describe(const struct artifact *artifact, cJSON *out)
{
    artifact_describe_label(&artifact->label, out);
    json_add_text(out, "remote_path", artifact->bytes.key);
    json_add_int(out, "size", artifact->bytes.size);
    json_add_text(out, "checksum", artifact->bytes.checksum);
}

/* An artifact's bytes: for a caller with a key, and for whoever has a presigned URL. */
#include <inttypes.h>

#include "common/crypto.h"
#include "common/text.h"
#include "ops/account/origin.h"
#include "ops/artifact/content.h"
#include "ops/range.h"

#define SHORTEST_URL_SECONDS 3600
#define LONGEST_URL_SECONDS 86400
#define WRITTEN_AT_ONCE (128 * KiB)

static const char *file_name_of(const struct artifact *artifact)
{
    return basename(artifact->label.path);
}

struct delivery {
    struct blob_sink sink;
    struct call *call;
    struct bytes_head head;
    bool is_open;
};

/* The head waits for the first piece, so that a store that is down still gets its status. */
static int deliver(struct blob_sink *sink, struct slice bytes, struct error *err)
{
    struct delivery *delivery = container_of(sink, struct delivery, sink);
    struct call *call = delivery->call;
    int r = delivery->is_open ? 0 : call_open_bytes(call, &delivery->head, err);
    delivery->is_open = true;
    for (size_t done = 0; r == 0 && done < bytes.size; done += WRITTEN_AT_ONCE) {
        struct slice piece = {bytes.data + done, MIN(bytes.size - done, WRITTEN_AT_ONCE)};
        if (call->stream->write_bytes(call, piece) < 0)
            return error_set(err, -ECANCELED, "deliver bytes");
    }
    return r;
}

static int send_content(struct call *call, const struct artifact *artifact, struct error *err)
{
    int64_t size = artifact->bytes.size;
    const char *tag = arena_printf(call->arena, "\"%s\"", artifact->bytes.checksum);
    struct byte_range range = {.end = size};
    bool is_partial = call->range && (!call->if_range || streq(call->if_range, tag)) &&
                      range_parse(call->range, &range);
    if (range.is_tail)
        range = (struct byte_range){.offset = MAX(size - range.end, 0), .end = size};
    if (is_partial && range.offset >= size)
        return range_refuse(call, artifact->label.id, size, err);

    struct delivery delivery = {{deliver},
                                call,
                                {.size = MIN(range.end, size) - range.offset,
                                 .file_name = file_name_of(artifact),
                                 .content_type = artifact->label.content_type,
                                 .version = artifact->bytes.checksum,
                                 .is_partial = is_partial,
                                 .offset = range.offset,
                                 .whole_size = size}};
    if (size == 0 || call->wants_head_only)
        return call_open_bytes(call, &delivery.head, err);
    int r = content_read(artifact->label.org_id, &artifact->bytes, range.offset, delivery.head.size,
                         &delivery.sink, err);
    struct artifact again;
    if (r == -ENOENT && artifact_load(call->arena, artifact->label.id, &again, err) == -ENOENT)
        return artifact_refuse_unknown(call, err);
    return r;
}

static int download(struct call *call, struct error *err)
{
    struct artifact artifact;
    return artifact_find(call, ROLE_VIEWER, &artifact, err) ?: send_content(call, &artifact, err);
}

const struct operation op_artifact_download = {
    .name = "artifact.download",
    .run = download,
    .scope = SCOPE_READ,
    .audit = "artifact.download",
    .is_cancellable = true,
};

static char *sign(const struct artifact *artifact, int64_t expires, char out[SHA256_HEX_SIZE])
{
    cleanup_free char *text = xasprintf("1 %s %" PRId64, artifact->label.id, expires);
    uint8_t signature[SHA256_SIZE];
    crypto_hmac(slice_of(artifact->link_secret), (struct slice[]){slice_of(text)}, 1, signature);
    text_to_hex(signature, sizeof signature, out);
    return out;
}

static int sign_at_gateway(struct call *call, const struct artifact *artifact, int64_t expires,
                           const char **ret, struct error *err)
{
    const char *base =
        artifact_config.base_url ?: origin_normalize(call->arena, call->origin ?: "");
    if (!base)
        return error_api(err, ERROR_VALIDATION,
                         "the request's Host cannot be part of a URL; the operator can set "
                         "ARTIFACT_BASE_URL");
    *ret = arena_printf(
        call->arena, "%s/api/v1/artifacts/%s/signed?expires=%" PRId64 "&signature=%s", base,
        artifact->label.id, expires, sign(artifact, expires, (char[SHA256_HEX_SIZE]){0}));
    return 0;
}

/* NULL if the store cannot, or fails to, which it logs. Signing takes a role that reading does not.
 */
static const char *sign_at_store(struct call *call, struct blob_store *store,
                                 const struct artifact *artifact, int64_t seconds)
{
    const char *disposition =
        arena_printf(call->arena, "attachment; filename*=UTF-8''%s",
                     text_percent_encode(call->arena, file_name_of(artifact)));
    const struct blob_grant grant = {seconds, artifact->label.content_type, disposition};
    const char *url = NULL;
    struct error logged = {0};
    return blob_presign(store, artifact->bytes.key, &grant, call->arena, &url, &logged) == 0 ? url
                                                                                             : NULL;
}

struct presign_request {
    int64_t expires_in;
};

static const struct field presign_fields[] = {
    {"expires_in", FIELD_INT, offsetof(struct presign_request, expires_in),
     .min = SHORTEST_URL_SECONDS, .max = LONGEST_URL_SECONDS},
    {0},
};

static int presign(struct call *call, struct error *err)
{
    const struct presign_request *request = call->request;
    struct artifact artifact;
    struct blob_store *store = NULL;
    int r = artifact_find(call, ROLE_VIEWER, &artifact, err) ?: blob_configured_store(&store, err);
    if (r != 0)
        return r;

    int64_t now = clock_unix_ms() / 1000;
    int64_t seconds = request->expires_in;
    if (artifact.label.expires_at)
        seconds = MIN(seconds, MAX(artifact.label.expires_at / 1000 - now, 1));
    const char *url =
        artifact_config.has_direct_urls ? sign_at_store(call, store, &artifact, seconds) : NULL;
    if (!url)
        r = sign_at_gateway(call, &artifact, now + seconds, &url, err);
    json_add_text(call->result, "url", url);
    json_add_time(call->result, "expires_at", 1000 * (now + seconds));
    json_add_time(call->event_details, "expires_at", 1000 * (now + seconds));
    return r;
}

const struct operation op_artifact_presign = {
    .name = "artifact.presign",
    .run = presign,
    .fields = presign_fields,
    .request_size = sizeof(struct presign_request),
    .defaults = &(const struct presign_request){SHORTEST_URL_SECONDS},
    .scope = SCOPE_READ,
    .audit = "artifact.presign",
};

struct redeem_request {
    int64_t expires;
    const char *signature;
};

static const struct field redeem_fields[] = {
    {"expires", FIELD_INT, offsetof(struct redeem_request, expires), true},
    {"signature", FIELD_NAME, offsetof(struct redeem_request, signature), true, .min = 1,
     .max = 128},
    {0},
};

static bool is_signed(const struct redeem_request *request, const struct artifact *artifact)
{
    char expected[SHA256_HEX_SIZE];
    return strlen(request->signature) == sizeof expected - 1 &&
           crypto_equal(request->signature, sign(artifact, request->expires, expected),
                        sizeof expected);
}

static int redeem(struct call *call, struct error *err)
{
    const struct redeem_request *request = call->request;
    struct artifact artifact;
    int r = crypto_could_be_id(call->item_id)
                ? artifact_load(call->arena, call->item_id, &artifact, err)
                : -ENOENT;
    if (r == -ENOENT || (r == 0 && !is_signed(request, &artifact)))
        return error_api(err, ERROR_ARTIFACT_NOT_FOUND,
                         "this URL is not whole, or its artifact has expired or been deleted");
    if (r != 0)
        return r;

    artifact_attribute(call, &artifact.label);
    artifact_note(call, &artifact);
    json_add_bool(call->event_details, "presigned", true);
    if (clock_unix_ms() / 1000 >= request->expires)
        return error_api(err, ERROR_FORBIDDEN, "this URL has expired; ask for a new one");
    if (artifact.is_withheld)
        return error_api(err, ERROR_ORGANIZATION_SUSPENDED,
                         "this artifact's organization is suspended");
    return send_content(call, &artifact, err);
}

const struct operation op_artifact_redeem = {
    .name = "artifact.download_signed",
    .run = redeem,
    .fields = redeem_fields,
    .request_size = sizeof(struct redeem_request),
    .audit = "artifact.download",
    .is_cancellable = true,
};

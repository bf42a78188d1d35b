/* Google Cloud Storage: bytes through its XML API, and deletions through the JSON one. */
#include "blob/cloud.h"
#include "blob/google_account.h"
#include "blob/signature.h"
#include "common/text.h"

static const char *objects_url;

static int configure(const char **ret_url, struct error *err)
{
    const char *endpoint = blob_config.endpoint ?: "https://storage.googleapis.com";
    objects_url =
        arena_printf(&blob_config.arena, "%s/storage/v1/b/%s/o", endpoint, blob_config.bucket);
    *ret_url = arena_printf(&blob_config.arena, "%s/%s", endpoint, blob_config.bucket);
    return google_configure(err);
}

static const char *deletion_url(struct arena *arena, const char *name)
{
    return arena_printf(arena, "%s/%s", objects_url, text_percent_encode(arena, name));
}

static int presign(const char *object_url, const char *name, const struct blob_grant *grant,
                   struct arena *arena, const char **ret, struct error *err)
{
    const char *email = NULL;
    int r = google_signer(grant->seconds, arena, &email, err);
    *ret = NULL;
    if (r < 0 || !email)
        return r;

    struct google_unsigned_url prepared =
        google_prepare_url(arena, email, clock_unix_ms(), object_url, grant);
    struct slice signature = {0};
    if ((r = google_sign(email, prepared.text, arena, &signature, err)) == 0)
        *ret = arena_printf(arena, "%s%s", prepared.url, as_hex(arena, signature));
    return r;
}

const struct cloud gcs_cloud = {
    .configure = configure,
    .credentials = &google_credentials,
    .authorize = cloud_add_bearer,
    .deletion_url = deletion_url,
    .presign = presign,
};

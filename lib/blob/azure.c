/* Azure Blob Storage, with the account's key or a workload identity's federated token. */
#include "blob/cloud.h"
#include "blob/signature.h"
#include "common/base64.h"
#include "common/text.h"

#define HOUR_MS INT64_C(3600000)
/* Until it is renewed, halfway through, it outlasts any URL. */
#define DELEGATION_MS (72 * HOUR_MS)

static struct credential_source credentials;
static struct buffer account_key;

static int exchange_token(struct arena *arena, struct credential *ret, struct error *err)
{
    const char *assertion = NULL;
    int r = credential_read_file("AZURE_FEDERATED_TOKEN_FILE", blob_config.azure.token_path, arena,
                                 &assertion, err);
    if (r < 0)
        return r;
    const char *url = arena_printf(arena, "%s/%s/oauth2/v2.0/token", blob_config.azure.authority,
                                   text_percent_encode(arena, blob_config.azure.tenant_id));
    const struct cloud_request request = cloud_form(
        arena, url,
        PARAMETERS(
            {"grant_type", "client_credentials"}, {"client_id", blob_config.azure.client_id},
            {"scope", "https://storage.azure.com/.default"}, {"client_assertion", assertion},
            {"client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"}));
    cJSON *answer = NULL;
    return cloud_ask_json(&request, arena, &answer, err) ?: credential_from_oauth(answer, ret, err);
}

/* Its secret is the whole answer, most of which goes into each URL. */
static int ask_for_delegation(struct arena *arena, struct credential *ret, struct error *err)
{
    int64_t now = clock_unix_ms();
    const char *body = arena_printf(arena,
                                    "<?xml version=\"1.0\" encoding=\"utf-8\"?><KeyInfo>"
                                    "<Start>%s</Start><Expiry>%s</Expiry></KeyInfo>",
                                    date_text(arena, DATE_RFC3339, now - HOUR_MS),
                                    date_text(arena, DATE_RFC3339, now + DELEGATION_MS));
    const struct cloud_request request = {
        "POST",
        arena_printf(arena, "%s/", blob_config.endpoint),
        PARAMETERS({"comp", "userdelegationkey"}, {"restype", "service"}),
        .headers = {{"content-type", "application/xml"}},
        .body = slice_of(body),
        .cloud = &azure_cloud,
    };
    struct slice xml = {0};
    int r = cloud_ask(&request, arena, &xml, err);
    if (r == 0)
        *ret = (struct credential){.secret = xml.data,
                                   .expires_at = date_parse(xml_text(arena, xml, "SignedExpiry"))};
    return r;
}

static struct credential_source delegations = {ask_for_delegation};

static int configure(const char **ret_url, struct error *err)
{
    __auto_type azure = &blob_config.azure;
    if (!azure->account || !blob_key_is_valid(azure->account) || strpbrk(azure->account, "./"))
        return error_text(err, -EINVAL,
                          "AZURE_STORAGE_ACCOUNT must be the account's name, in lower case");
    if (!blob_config.endpoint)
        blob_config.endpoint =
            arena_printf(&blob_config.arena, "https://%s.blob.core.windows.net", azure->account);
    *ret_url = arena_printf(&blob_config.arena, "%s/%s", blob_config.endpoint, blob_config.bucket);

    if (azure->key)
        return base64_decode(&account_key, azure->key)
                   ? 0
                   : error_text(err, -EINVAL, "AZURE_STORAGE_KEY must be the key alone, in base64");
    if (!azure->token_path || !azure->tenant_id || !azure->client_id)
        return error_text(err, -EINVAL,
                          "STORAGE_PROVIDER is azure, so AZURE_STORAGE_KEY must be set, or all of "
                          "AZURE_FEDERATED_TOKEN_FILE, AZURE_TENANT_ID and AZURE_CLIENT_ID");
    credentials.renew = exchange_token;
    return blob_settle_url("AZURE_AUTHORITY_HOST", &azure->authority, err);
}

static struct azure_signer account_signer(void)
{
    return (struct azure_signer){blob_config.azure.account, buffer_slice(&account_key)};
}

static int authorize(struct cloud_request *request, struct arena *arena, struct error *err)
{
    cloud_request_add(request, "x-ms-date", date_text(arena, DATE_HTTP, clock_unix_ms()));
    cloud_request_add(request, "x-ms-version", AZURE_VERSION);
    if (credentials.renew)
        return cloud_add_bearer(request, arena, err);
    const struct azure_signer signer = account_signer();
    azure_sign_request(arena, &signer, request);
    return 0;
}

static int presign(const char *object_url, const char *name, const struct blob_grant *grant,
                   struct arena *arena, const char **ret, struct error *err)
{
    struct azure_signer signer = account_signer();
    cleanup_buffer struct buffer key = {0};
    int64_t key_expires_at = INT64_MAX;
    if (credentials.renew) {
        struct credential delegation = {.secret = ""};
        int r = credential_get(&delegations, arena, &delegation, err);
        if (r < 0)
            return r;
        signer.delegation = slice_of(delegation.secret);
        if (!base64_decode(&key, xml_text(arena, signer.delegation, "Value") ?: "") || !key.size)
            return error_text(err, -EIO, "the user delegation key has no value");
        signer.key = buffer_slice(&key);
        key_expires_at = delegation.expires_at;
    }

    int64_t now = clock_unix_ms();
    const char *path = arena_printf(arena, "%s/%s", blob_config.bucket, name);
    bool would_last = key_expires_at >= now + 1000 * grant->seconds;
    *ret = would_last ? azure_sign_url(arena, &signer, now, object_url, path, grant) : NULL;
    return 0;
}

const struct cloud azure_cloud = {
    .configure = configure,
    .credentials = &credentials,
    .authorize = authorize,
    .missing_code = "BlobNotFound",
    .gives_etags = true,
    .put_header = {"x-ms-blob-type", "BlockBlob"},
    .presign = presign,
};

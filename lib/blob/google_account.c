#include "blob/google_account.h"

#include <openssl/pem.h>

#include "blob/cloud.h"
#include "common/base64.h"
#include "common/text.h"

#define KEY_SETTING "GOOGLE_APPLICATION_CREDENTIALS"
#define SCOPE "https://www.googleapis.com/auth/devstorage.read_write"
#define ASSERTION_SECONDS 3600
/* Google rotates the keys that it holds, and promises no longer than this for what they signed. */
#define MANAGED_KEY_SECONDS 43200

struct credential_source google_credentials;

static struct {
    EVP_PKEY *key; /* NULL: there is no key file */
    const char *email;
    const char *token_url;
} account;

struct signing {
    const char *text;
    char *signature;
    size_t size;
    bool is_done;
};

static void run_signing(void *argument)
{
    struct signing *signing = argument;
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    signing->is_done = context &&
                       EVP_DigestSignInit(context, NULL, EVP_sha256(), NULL, account.key) == 1 &&
                       EVP_DigestSign(context, (uint8_t *)signing->signature, &signing->size,
                                      (const uint8_t *)signing->text, strlen(signing->text)) == 1;
    EVP_MD_CTX_free(context);
}

static int sign_with_key(const char *text, struct arena *arena, struct slice *ret,
                         struct error *err)
{
    size_t size = EVP_PKEY_get_size(account.key);
    struct signing signing = {text, arena_alloc(arena, size), size};
    task_offload(run_signing, &signing);
    if (!signing.is_done)
        return error_text(err, -EINVAL, "the key in " KEY_SETTING " cannot sign");
    *ret = (struct slice){signing.signature, signing.size};
    return 0;
}

static int sign_through_iam(const char *email, const char *text, struct arena *arena,
                            struct slice *ret, struct error *err)
{
    const struct cloud_request request = {
        "POST",
        arena_printf(arena, "%s/v1/projects/-/serviceAccounts/%s:signBlob",
                     blob_config.google.iam_endpoint, text_percent_encode(arena, email)),
        .headers = {{"content-type", "application/json"}},
        .body =
            slice_of(arena_printf(arena, "{\"payload\":\"%s\"}", as_base64(arena, slice_of(text)))),
        .cloud = &gcs_cloud,
    };
    cJSON *answer = NULL;
    int r = cloud_ask_json(&request, arena, &answer, err);
    if (r < 0)
        return r;
    cleanup_buffer struct buffer signature = {0};
    if (!base64_decode(&signature, json_get_text(answer, "signedBlob", "")) || signature.size == 0)
        return error_text(err, -EIO, "the answer to signBlob has no signature");
    *ret = (struct slice){arena_copy(arena, buffer_slice(&signature)), signature.size};
    return 0;
}

int google_sign(const char *email, const char *text, struct arena *arena, struct slice *ret,
                struct error *err)
{
    return account.key ? sign_with_key(text, arena, ret, err)
                       : sign_through_iam(email, text, arena, ret, err);
}

int google_signer(int64_t seconds, struct arena *arena, const char **ret_email, struct error *err)
{
    struct credential credential = {.id = account.email};
    int r = 0;
    if (!account.key && seconds <= MANAGED_KEY_SECONDS)
        r = credential_get(&google_credentials, arena, &credential, err);
    if (r == 0)
        *ret_email = credential.id;
    return r;
}

static int exchange_assertion(struct arena *arena, struct credential *ret, struct error *err)
{
    int64_t now = clock_unix_ms() / 1000;
    cJSON *claims = json_new_object(arena);
    json_add_text(claims, "iss", account.email);
    json_add_text(claims, "scope", SCOPE);
    json_add_text(claims, "aud", account.token_url);
    json_add_int(claims, "iat", now);
    json_add_int(claims, "exp", now + ASSERTION_SECONDS);
    const char *text = arena_printf(
        arena, "%s.%s", as_base64url(arena, slice_of("{\"alg\":\"RS256\",\"typ\":\"JWT\"}")),
        as_base64url(arena, json_print(arena, claims)));
    struct slice signature = {0};
    int r = sign_with_key(text, arena, &signature, err);
    if (r < 0)
        return r;

    const char *assertion = arena_printf(arena, "%s.%s", text, as_base64url(arena, signature));
    const struct cloud_request request =
        cloud_form(arena, account.token_url,
                   PARAMETERS({"grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"},
                              {"assertion", assertion}));
    cJSON *answer = NULL;
    return cloud_ask_json(&request, arena, &answer, err) ?: credential_from_oauth(answer, ret, err);
}

static struct cloud_request metadata_request(struct arena *arena, const char *entry)
{
    return (struct cloud_request){
        "GET",
        arena_printf(arena, "%s/computeMetadata/v1/instance/service-accounts/default/%s",
                     blob_config.google.metadata_host, entry),
        .headers = {{"metadata-flavor", "Google"}}, .is_for_this_node = true};
}

static int ask_metadata_server(struct arena *arena, struct credential *ret, struct error *err)
{
    const struct cloud_request for_email = metadata_request(arena, "email");
    const struct cloud_request for_token = metadata_request(arena, "token");
    struct slice email = slice_of("");
    cJSON *answer = NULL;
    int r = cloud_ask(&for_email, arena, &email, err)
                ?: cloud_ask_json(&for_token, arena, &answer, err);
    /* A Kubernetes account that is not linked to a Google one gets the name of its pool. */
    if ((r = r ?: credential_from_oauth(answer, ret, err)) == 0 && strchr(email.data, '@'))
        ret->id = arena_copy(arena, text_trim(email));
    return r;
}

static int load_key_file(struct error *err)
{
    cleanup_arena struct arena arena = {0};
    const char *text = "";
    int r = credential_read_file(KEY_SETTING, blob_config.google.key_path, &arena, &text, err);
    if (r < 0)
        return r;
    cJSON *file = NULL;
    if (json_parse(&arena, slice_of(text), &file, err) < 0)
        return error_text(err, -EINVAL, "the file in " KEY_SETTING " is not JSON");

    BIO *pem = BIO_new_mem_buf(json_get_text(file, "private_key", ""), -1);
    /* The empty passphrase keeps it from asking the terminal for one. */
    account.key = PEM_read_bio_PrivateKey(pem, NULL, NULL, "");
    BIO_free(pem);
    account.email = arena_strdup(&blob_config.arena, json_get_text(file, "client_email", NULL));
    account.token_url = json_get_text(file, "token_uri", NULL);
    if (!account.key || !EVP_PKEY_is_a(account.key, "RSA") || !account.email || !account.token_url)
        return error_text(err, -EINVAL,
                          KEY_SETTING " must name a service account's key, with a client_email, a "
                                      "token_uri and an RSA private_key");
    return blob_settle_url("the token_uri in " KEY_SETTING, &account.token_url, err);
}

int google_configure(struct error *err)
{
    __auto_type google = &blob_config.google;
    google_credentials.renew = google->key_path ? exchange_assertion : ask_metadata_server;
    if (google->key_path)
        return load_key_file(err);
    if (!google->metadata_host)
        return error_text(err, -EINVAL,
                          "STORAGE_PROVIDER is gcs, so " KEY_SETTING " must be set or, for GKE's "
                          "workload identity, GCE_METADATA_HOST=metadata.google.internal");
    if (!strstr(google->metadata_host, "://"))
        google->metadata_host =
            arena_printf(&blob_config.arena, "http://%s", google->metadata_host);
    return blob_settle_url("GCE_METADATA_HOST", &google->metadata_host, err)
               ?: blob_settle_url("GOOGLE_IAM_ENDPOINT", &google->iam_endpoint, err);
}

#include <sys/stat.h>

#include "../checks/machine.h"
#include "../client/interrupt.h"
#include "../client/loan.h"
#include "../client/view.h"
#include "../preferences.h"
#include "../table.h"

#define MOST_SKEW_MS 60000
#define SOON_MS (7 * 24 * 3600 * INT64_C(1000))
/* A cold create may have to pull an image. */
#define CREATE_PATIENCE_MS 180000

static void fail(cJSON *findings, const char *check, const struct error *err, const char *fix)
{
    json_add_text(finding_add(findings, check, VERDICT_FAIL, "%s", err->message), "fix", fix);
}

static void check_secrecy(struct arena *arena, const struct deployment *deployment, cJSON *findings)
{
    struct stat status;
    const char *path = preferences_path(arena);
    if (path && stat(path, &status) == 0 && (status.st_mode & (S_IRWXG | S_IRWXO)))
        finding_add(findings, "settings", VERDICT_WARN, "others may open %s. Give it the mode 600",
                    path);
    if (!deployment_is_confidential(deployment->url))
        finding_add(findings, "transport", VERDICT_WARN,
                    "without https://, the key crosses the network as plain text");
}

static bool check_server(struct api_client *api, cJSON *findings)
{
    struct error err;
    cJSON *health = NULL;
    if (api_health(api, &health, &err) < 0) {
        fail(
            findings, "server", &err,
            strstr(err.message, "certificate")
                ? "for an authority of your own, set SSL_CERT_FILE or `emberpod config set ca-file`"
                : "check the URL's scheme, host and port; it has no /api/v1");
        return false;
    }
    bool is_healthy = streq(json_get_text(health, "status", ""), "healthy");
    finding_add(
        findings, "server", is_healthy ? VERDICT_PASS : VERDICT_FAIL, "%s",
        view_format(api->arena, "{status}: database {database}, redis {redis}", health, NULL));
    const char *version = json_get_text(health, "version", "unknown");
    finding_add(findings, "version", streq(version, EMBERPOD_VERSION) ? VERDICT_PASS : VERDICT_WARN,
                "the server is %s, and this command " EMBERPOD_VERSION, version);
    int64_t theirs;
    if (clock_parse(json_get_text(health, "timestamp", ""), &theirs) &&
        llabs(theirs - clock_unix_ms()) > MOST_SKEW_MS)
        finding_add(findings, "clock", VERDICT_WARN, "the server's differs from ours by %lld s",
                    llabs(theirs - clock_unix_ms()) / 1000);
    const char *advice = json_get_text(json_get(health, "runtime"), "advice", NULL);
    if (advice)
        finding_add(findings, "limits", VERDICT_WARN, "%s", advice);
    return true;
}

static bool check_key(struct api_client *api, cJSON *findings)
{
    struct error err;
    cJSON *caller = NULL;
    int r = api_call(api, "GET", "/auth/me", NULL, &caller, &err);
    if (r < 0) {
        fail(findings, "key", &err,
             r == -EACCES ? "use a key of this server; a set EMBERPOD_API_KEY wins over any other"
                          : NULL);
        return false;
    }
    int64_t end;
    const char *expiry = json_get_text(json_get(caller, "credential"), "expires_at", "");
    bool ends_soon = clock_parse(expiry, &end) && end - clock_unix_ms() < SOON_MS;
    finding_add(findings, "key", ends_soon ? VERDICT_WARN : VERDICT_PASS, "%s%s%s",
                view_format(api->arena,
                            "{user.email} of {organization.name}, with {credential.scopes}", caller,
                            NULL),
                *expiry ? ", until " : "", expiry);
    return true;
}

static void check_sandbox(struct api_client *api, cJSON *findings)
{
    api->patience_ms = CREATE_PATIENCE_MS;
    cleanup_loan struct loan loan = {0};
    struct error err;
    cJSON *request = json_new_object(api->arena), *result = NULL;
    json_add_text(request, "command", "echo $((6 * 7))");
    int r = loan_create(&loan, api, NULL, &err);
    if (r == 0)
        r = loan_call(&loan, "POST", "/execute", request, &result, &err);
    if (r == 0 && !streq(json_get_text(result, "stdout", ""), "42\n"))
        r = error_text(&err, -EIO, "%s",
                       view_format(api->arena, "a command exited with {exit_code}: {stderr:short}",
                                   result, NULL));
    if (r < 0)
        finding_add(findings, "sandbox", r == -EACCES ? VERDICT_UNKNOWN : VERDICT_FAIL, "%s",
                    err.message);
    else
        finding_add(findings, "sandbox", VERDICT_PASS, "one started, and ran a command");
}

static void examine(struct invocation *invocation, cJSON *findings)
{
    struct arena *arena = &invocation->arena;
    struct deployment deployment;
    struct api_client api;
    struct error err;
    int r = deployment_find(arena, invocation->dir, &deployment, &err);
    if (deployment.is_local)
        machine_check(arena, invocation->dir, findings);
    if (r < 0 || api_client_open_at(arena, &deployment, &api, &err) < 0) {
        fail(findings, "settings", &err, NULL);
        return;
    }
    finding_add(findings, "settings", VERDICT_PASS, "%s, from %s", deployment.url,
                deployment.source);
    check_secrecy(arena, &deployment, findings);
    api.patience_ms = DIAGNOSIS_PATIENCE_MS;
    if (check_server(&api, findings) && check_key(&api, findings))
        check_sandbox(&api, findings);
}

static int run(struct invocation *invocation, struct error *err)
{
    int r = interrupt_watch(err);
    if (r < 0)
        return r;
    cJSON *report = json_new_object(&invocation->arena);
    cJSON *findings = json_add_array(report, "checks");
    examine(invocation, findings);
    if (interrupt_signal())
        return 0;
    bool has_fault = findings_have(findings, VERDICT_FAIL);
    json_add_bool(report, "ok", !has_fault);
    if (invocation->wants_json) {
        table_print_json(report);
    } else {
        findings_print(findings);
        puts(has_fault ? "\nMend the first failure, and run this again." : "\nNo fault was found.");
    }
    return has_fault;
}

const struct command command_doctor = {
    .name = "doctor",
    .summary = "Find and explain faults in the set-up",
    .kind = COMMAND_REPORT,
    .examples = "  emberpod doctor\n"
                "  emberpod doctor --json | jq '.checks[] | select(.result != \"pass\")'\n",
    .run = run,
};

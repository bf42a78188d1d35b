#include "kube/credentials.h"

#include <unistd.h>

#include "common/token_file.h"

#define ACCOUNT_DIRECTORY "/var/run/secrets/kubernetes.io/serviceaccount"
#define LONGEST_TOKEN (16 * KiB)

int kube_credentials_of_pod(struct arena *arena, struct kube_credentials *ret, struct error *err)
{
    const char *host = getenv("KUBERNETES_SERVICE_HOST") ?: "";
    const char *port = getenv("KUBERNETES_SERVICE_PORT") ?: "443";
    if (!*host)
        return error_text(err, -EINVAL,
                          "KUBECONFIG is not set, and this is not a pod: set it to the path of a "
                          "kubeconfig file");
    if (access(ACCOUNT_DIRECTORY "/token", R_OK) < 0)
        return error_set(err, -errno,
                         "this pod needs automountServiceAccountToken: true, or KUBECONFIG; cannot "
                         "read " ACCOUNT_DIRECTORY "/token");

    bool is_ipv6 = strchr(host, ':');
    *ret = (struct kube_credentials){
        .server = arena_printf(arena, is_ipv6 ? "https://[%s]:%s" : "https://%s:%s", host, port),
        .authority = {ACCOUNT_DIRECTORY "/ca.crt"},
        .token_path = ACCOUNT_DIRECTORY "/token",
    };
    return 0;
}

int kube_credentials_token(const struct kube_credentials *credentials, struct arena *arena,
                           const char **ret, struct error *err)
{
    const char *token = credentials->token;
    if (credentials->token_path) {
        int r = token_file_read(credentials->token_path, LONGEST_TOKEN, arena, &token);
        /* Never -ENOENT, which would say that the object being asked after is gone. */
        if (r < 0)
            return error_text(err, -EACCES, "read the token in %s: %s", credentials->token_path,
                              strerror(-r));
    }
    if (token && strpbrk(token, "\r\n"))
        return error_text(err, -EINVAL, "the Kubernetes token has more than one line");
    *ret = token;
    return 0;
}

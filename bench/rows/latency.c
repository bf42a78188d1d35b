/* How long one call takes. */
#include <hiredis/hiredis.h>
#include <unistd.h>

#include "../../cli/stack/redis.h"
#include "../bare.h"
#include "../calls.h"
#include "../cold_pod.h"
#include "../nginx.h"
#include "../swerex.h"
#include "common/net.h"

/* A turn of Kubernetes's takes from a fifth of a second to several. */
static const struct pace kubectl_pace = {5, false, 2, 50};
static const struct pace pod_pace = {2, true, 20, 15};

static int compare_with_command(struct bench *bench, struct arena *arena, const struct pace *pace,
                                struct side theirs, struct figures *ret, struct error *err)
{
    const char *id;
    int r = sandbox_create(bench, arena, &id, err);
    if (r < 0 || (r = bench_settle(bench, err)) < 0)
        return r;
    struct command command = {&bench->api, sandbox_command_request(bench, arena, id)};
    return turns_alternate(bench, pace, (struct side){time_command, &command}, theirs, ret, err);
}

static int measure_exec(struct bench *bench, struct arena *arena, struct figures *ret,
                        struct error *err)
{
    struct bare shell;
    int r = bare_shell(bench, arena, &shell, err);
    return r
               ?: compare_with_command(bench, arena, &command_pace,
                                       (struct side){bare_time, &shell}, ret, err);
}

static int measure_peer_exec(struct bench *bench, struct arena *arena, struct figures *ret,
                             struct error *err)
{
    struct bare shell;
    struct swerex peer = {0};
    int r = bare_shell(bench, arena, &shell, err) ?: swerex_start(&peer, bench, arena, err);
    if (r == 0) {
        cleanup_client struct client client = client_of(peer.port);
        struct command command = {&client, swerex_request(&peer, arena, &shell)};
        r = compare_with_command(bench, arena, &command_pace, (struct side){time_command, &command},
                                 ret, err);
    }
    int removed = server_remove(&peer.server, r < 0 ? &(struct error){0} : err);
    return r ?: removed;
}

static int compare_with_bwrap(struct creation *creation, struct arena *arena, struct figures *ret,
                              struct error *err)
{
    struct bare bwrap;
    int r = bare_bwrap(creation->bench, arena, &bwrap, err);
    if (r < 0)
        return r;
    return turns_alternate(creation->bench, &create_pace, (struct side){time_creation, creation},
                           (struct side){bare_time, &bwrap}, ret, err);
}

static int measure_tti(struct bench *bench, struct arena *arena, struct figures *ret,
                       struct error *err)
{
    return compare_with_bwrap(&(struct creation){bench, WARM, true}, arena, ret, err);
}

static int measure_create_cold(struct bench *bench, struct arena *arena, struct figures *ret,
                               struct error *err)
{
    return compare_with_bwrap(&(struct creation){bench, COLD, false}, arena, ret, err);
}

#define NGINX_REPLY "{}"

/* The least that a warm create needs: an HTTP round trip, a Redis call and a durable commit. */
struct essentials {
    struct client http;
    struct slice request;
    redisContext *redis;
    PGconn *postgres;
};

static int check_redis_reply(const redisContext *redis, redisReply *reply, struct error *err)
{
    if (!reply)
        return error_text(err, -EIO, "Redis: %s", redis->errstr);
    int r = reply->type == REDIS_REPLY_STATUS
                ? 0
                : error_text(err, -EBADMSG, "Redis: %s", reply->str ?: "an unexpected reply");
    freeReplyObject(reply);
    return r;
}

static void free_redis(void *redis)
{
    redisFree(redis);
}

static int connect_to_redis(const struct bench *bench, struct arena *arena, redisContext **ret,
                            struct error *err)
{
    struct url url;
    int r = url_parse(arena, redis_server_url(&bench->stack), 0, &url, err);
    if (r < 0)
        return r;
    redisContext *redis = redisConnectUnix(after_prefix(url.address, "unix:"));
    arena_defer(arena, free_redis, redis);
    *ret = redis;
    return check_redis_reply(redis, redisCommand(redis, "AUTH %s", url.password), err);
}

static int time_essentials(void *context, double *ret_ms, struct error *err)
{
    struct essentials *essentials = context;
    PGconn *postgres = essentials->postgres;
    cleanup_arena struct arena arena = {0};

    double start = now_ms();
    int r = client_call(&essentials->http, essentials->request, err);
    r = r ?: check_redis_reply(essentials->redis, redisCommand(essentials->redis, "PING"), err);
    r = r
            ?: sql_check(postgres, PQexecPrepared(postgres, "commit", 0, NULL, NULL, NULL, 0),
                         &arena, NULL, err);
    *ret_ms = now_ms() - start;
    return r ?: client_expect(&essentials->http, slice_of(NGINX_REPLY), err);
}

static void drop_table(void *postgres)
{
    PQclear(PQexec(postgres, "DROP TABLE bench_commits"));
}

/* A temporary table would not do: its commits do not wait for the disk. */
static int prepare_commit(PGconn *postgres, struct arena *arena, struct error *err)
{
    static const char create[] = "CREATE TABLE IF NOT EXISTS bench_commits (value integer)";
    static const char insert[] = "INSERT INTO bench_commits VALUES (1)";
    int r = sql_check(postgres, PQexec(postgres, create), arena, NULL, err);
    if (r < 0)
        return r;
    arena_defer(arena, drop_table, postgres);
    return sql_check(postgres, PQprepare(postgres, "commit", insert, 0, NULL), arena, NULL, err);
}

static int compare_with_essentials(struct bench *bench, struct arena *arena, int nginx_port,
                                   struct figures *ret, struct error *err)
{
    struct essentials essentials = {client_of(nginx_port),
                                    sandbox_create_request(bench, arena, WARM)};
    int r = connect_to_redis(bench, arena, &essentials.redis, err);
    r = r ?: sql_connect(bench, arena, &essentials.postgres, err);
    if (r < 0 || (r = prepare_commit(essentials.postgres, arena, err)) < 0)
        return r;

    struct creation creation = {bench, WARM, false};
    r = turns_alternate(bench, &create_pace, (struct side){time_creation, &creation},
                        (struct side){time_essentials, &essentials}, ret, err);
    client_close(&essentials.http);
    return r;
}

static int measure_create_warm(struct bench *bench, struct arena *arena, struct figures *ret,
                               struct error *err)
{
    struct nginx nginx = {0};
    int r = nginx_start_fixed(&nginx, arena, NGINX_REPLY, err);
    r = r ?: compare_with_essentials(bench, arena, nginx.port, ret, err);
    int removed = server_remove(&nginx.server, r < 0 ? &(struct error){0} : err);
    return r ?: removed;
}

const struct row latency_rows[] = {
    {"exec", ROW_LATENCY, 1.5, measure_exec},
    {"peer_exec", ROW_LATENCY, 0.5, measure_peer_exec},
    {"create_warm", ROW_LATENCY, 3, measure_create_warm},
    {"tti", ROW_LATENCY, 0.6, measure_tti},
    {"create_cold", ROW_LATENCY, 3, measure_create_cold},
    {0},
};

static int time_cold_pod(void *bench, double *ret_ms, struct error *err)
{
    return cold_pod_start(bench, ret_ms, err) ?: cold_pod_remove(bench, err);
}

static int measure_k8s_create(struct bench *bench, struct arena *arena, struct figures *ret,
                              struct error *err)
{
    struct creation creation = {bench, WARM, false};
    return turns_alternate(bench, &pod_pace, (struct side){time_creation, &creation},
                           (struct side){time_cold_pod, bench}, ret, err);
}

static int measure_k8s_exec(struct bench *bench, struct arena *arena, struct figures *ret,
                            struct error *err)
{
    const char *argv[] = {"kubectl", "--namespace", bench->cluster.namespace,
                          "exec",    COLD_POD_NAME, "--",
                          "bash",    "-c",          "--",
                          COMMAND,   NULL};
    struct bare kubectl = {.argv = argv, .environment = (const char *const *)environ};
    int r = program_find(arena, "kubectl", &kubectl.program, err);
    r = r ?: cold_pod_start(bench, &(double){0}, err);
    r = r
            ?: compare_with_command(bench, arena, &kubectl_pace, (struct side){bare_time, &kubectl},
                                    ret, err);
    int removed = cold_pod_remove(bench, r < 0 ? &(struct error){0} : err);
    return r ?: removed;
}

const struct row cluster_rows[] = {
    {"k8s_create", ROW_LATENCY, 1.0 / 500, measure_k8s_create},
    {"k8s_exec", ROW_LATENCY, 1.0 / 50, measure_k8s_exec},
    {0},
};

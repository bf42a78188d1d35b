#include "recheck.h"

#include "common/task.h"
#include "ops/account/authenticate.h"

struct watched_call {
    struct list_node node;
    const struct call *call;
    struct task *task;
    uint64_t round; /* the last in which it was checked */
    const struct error *verdict;
};

/* One task checks them all, so that a short call costs only its place here. Oldest check first. */
static struct list watched;
static uint64_t round_count;
static bool is_checking;

/* A key or a token itself, or the hash of the key that a grant stands for; or NULL. */
static const char *credential_of(const struct call *call)
{
    return call->grant ? call->grant->key_hash : call->credential;
}

static void stop(struct watched_call *each, const struct error *reason)
{
    each->verdict = memcpy(arena_alloc(each->call->arena, sizeof *reason), reason, sizeof *reason);
    list_remove(&each->node);
    task_cancel(each->task);
}

/* Calls may end while it suspends, so it finds them afterwards, by their credential. */
static void check(const struct call *call)
{
    cleanup_arena struct arena arena = {0};
    const char *credential = arena_strdup(&arena, credential_of(call));
    struct claimant claimant = {credential, call->grant ? &(struct ticket_grant){credential} : NULL,
                                .is_again = true};
    bool was_admin = call_is_by_admin(call);
    struct api_key now;
    struct error err;
    int r = authenticate_claimant(&arena, claimant, &now, &err);
    bool is_refused = r < 0 && authenticate_has_refused(&err);
    bool is_demoted = r == 0 && was_admin && authenticate_refuse_if_demoted(&now, &err) < 0;
    if (!is_refused && !is_demoted)
        return;
    list_for_each(each, &watched, struct watched_call, node)
        if (each->call->caller.user_role && streq(credential_of(each->call), credential) &&
            (is_refused || call_is_by_admin(each->call)))
            stop(each, &err);
}

static void check_all(void *unused)
{
    task_set_request_id("");
    while (watched.count && task_sleep(AUTHENTICATE_AGAIN_MS) == 0) {
        round_count++;
        struct watched_call *next;
        while ((next = list_first(&watched, struct watched_call, node)) &&
               next->round < round_count) {
            next->round = round_count;
            list_remove(&next->node);
            list_append(&watched, &next->node);
            if (next->call->caller.user_role)
                check(next->call);
        }
    }
    is_checking = false;
}

int recheck_dispatch(struct call *call, struct error *err)
{
    if (!call->operation->is_cancellable || !credential_of(call))
        return operation_dispatch(call, err);

    struct watched_call own = {.call = call, .task = task_current(), .round = round_count};
    list_append(&watched, &own.node);
    if (!is_checking)
        task_spawn(check_all, NULL);
    is_checking = true;
    int r = operation_dispatch(call, err);
    list_remove(&own.node);
    if (!own.verdict)
        return r;
    /* The caller is still there, and is to be told. */
    task_uncancel();
    *err = *own.verdict;
    return r < 0 ? ERROR_REFUSED : 0;
}

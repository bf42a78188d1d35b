/*
 * Watches whose events are fetched by later requests, which may come to any gateway. The one that
 * began a watch runs it, and leaves its events in a mailbox.
 */
#include "common/crypto.h"
#include "common/race.h"
#include "common/service.h"
#include "ops/account/authenticate.h"
#include "protocol/errors.h"
#include "store/mailbox.h"

#include "handlers.h"
#include "watch.h"

#define MOST_UNFETCHED 10000
#define MOST_PER_GATEWAY 1000
#define RENEWAL_MS 1000
/* How long the reason for a watch's end waits to be fetched. */
#define LAST_WORD_MS 600000
/* A client that has just made a change expects to hear of it. */
#define SETTLING_MS 50

/* The request that makes a watcher waits for this, and cannot be cancelled meanwhile. */
struct beginning {
    struct waiters request;
    bool is_over;
    int result;
    struct error *err;
};

struct watcher {
    struct list_node node;
    const char *org_id;
    struct arena arena;
    struct watch watch;
    struct e2b_caller caller;
    struct ticket_grant grant;
    const char *mailbox;
    struct beginning *beginning; /* NULL once it is over */
    struct race race;
};

static struct list watchers;

static void end_beginning(struct watcher *watcher, int r, const struct error *err)
{
    struct beginning *beginning = take_pointer(&watcher->beginning);
    beginning->is_over = true;
    if ((beginning->result = r) < 0)
        *beginning->err = *err;
    task_wake_all(&beginning->request);
}

static int keep(struct watch *watch, const char *kind, const cJSON *content, struct error *err)
{
    struct watcher *watcher = container_of(watch, struct watcher, watch);
    if (streq(kind, "start") && watcher->beginning)
        end_beginning(watcher, 0, err);
    if (!streq(kind, "filesystem"))
        return 0;
    cleanup_arena struct arena arena = {0};
    int r = mailbox_put(watcher->mailbox, json_print(&arena, content).data, MOST_UNFETCHED, err);
    if (r == -ENOSPC)
        return error_api(err, ERROR_OUTPUT_DROPPED, "over %d changes were not fetched; watch again",
                         MOST_UNFETCHED);
    return r == -ENOENT ? error_set(err, -ECANCELED, "keep a change") : r;
}

static void follow(void *argument)
{
    struct watcher *watcher = argument;
    struct error err;
    race_end(&watcher->race, watch_run(&watcher->watch, &err), &err);
}

static void renew(void *argument)
{
    struct watcher *watcher = argument;
    struct error err;
    while (task_sleep(RENEWAL_MS) == 0)
        if (mailbox_renew(watcher->mailbox, MAILBOX_LEASE_MS, &err) == -ENOENT)
            race_end(&watcher->race, error_set(&err, -ECANCELED, "renew a watcher"), &err);
}

/* If this fails, the mailbox lapses, which also tells the client that the watch is over. */
static void leave_last_word(struct watcher *watcher, int r, const struct error *cause)
{
    cJSON *word = json_new_object(&watcher->arena);
    json_add_bytes(word, "ended",
                   slice_of(r == 0            ? "its directory is gone"
                            : r == -ECANCELED ? "its gateway has stopped; watch again"
                            : cause->kind     ? cause->message
                                              : "changes could not be kept; watch again"));
    struct error err;
    if (mailbox_put(watcher->mailbox, json_print(&watcher->arena, word).data, INT32_MAX, &err) == 0)
        (void)!mailbox_renew(watcher->mailbox, LAST_WORD_MS, &err);
}

static void run(void *argument)
{
    struct watcher *watcher = argument;
    struct error err;
    /* The request's own copy of the key will not last. */
    int r = authenticate_claimant(&watcher->arena, (struct claimant){.grant = &watcher->grant}, &watcher->caller.key, &err)
                ?: mailbox_open(watcher->mailbox, &err)
                ?: race_run(&watcher->race, (task_function *[]){follow, renew, NULL}, watcher, &err);
    if (watcher->beginning)
        end_beginning(watcher, r, &err);
    else
        leave_last_word(watcher, r, &err);
    list_remove(&watcher->node);
    arena_clear(&watcher->arena);
    free(watcher);
}

/* It belongs to one key on one sandbox. */
static const char *mailbox_of(struct arena *arena, const struct e2b_request *request,
                              const char *id)
{
    return arena_printf(arena, "watcher:%s:%s:%.64s", request->sandbox_id,
                        request->caller.key.actor.key_id, id);
}

/* An organization gets half of what the others leave, so that it cannot shut them out. */
static int check_room(const char *org_id, struct error *err)
{
    size_t own = 0;
    list_for_each(each, &watchers, struct watcher, node)
        own += streq(each->org_id, org_id);
    if (own + watchers.count < MOST_PER_GATEWAY)
        return 0;
    return error_api(err, ERROR_LIMIT_EXCEEDED,
                     "this gateway runs %zu of your organization's watchers, and has room for no "
                     "more; stop some",
                     own);
}

int e2b_create_watcher(struct e2b_request *request, struct error *err)
{
    const char *org_id = request->caller.key.actor.org_id;
    int r = check_room(org_id, err);
    if (r < 0)
        return r;
    char id[ID_SIZE];
    json_add_text(request->reply, "watcherId", crypto_random_id("wch", id, sizeof id));

    struct beginning beginning = {.err = err};
    struct watcher *watcher = xzalloc(sizeof *watcher);
    struct arena *arena = &watcher->arena;
    watcher->grant = (struct ticket_grant){arena_strdup(arena, request->caller.grant->key_hash),
                                           arena_strdup(arena, request->sandbox_id)};
    watcher->caller.grant = &watcher->grant;
    cJSON *wish = json_new_object(arena);
    json_add_text(wish, "path", json_get_text(request->input.object, "path", NULL));
    json_add_bool(wish, "recursive", cJSON_IsTrue(json_get(request->input.object, "recursive")));
    json_add_bool(wish, "includeEntry",
                  cJSON_IsTrue(json_get(request->input.object, "includeEntry")));
    watcher->watch = (struct watch){arena, &watcher->caller, watcher->grant.sandbox_id, wish, keep};
    watcher->mailbox = mailbox_of(arena, request, id);
    watcher->beginning = &beginning;
    watcher->org_id = arena_strdup(arena, org_id);
    list_append(&watchers, &watcher->node);
    service_spawn(run, watcher);

    TASK_SHIELD();
    while (!beginning.is_over)
        task_wait(&beginning.request, NO_DEADLINE);
    return beginning.result;
}

/* It checks that the caller may still see the sandbox. */
static int find_mailbox(struct e2b_request *request, const char **ret, struct error *err)
{
    *ret =
        mailbox_of(request->arena, request, json_get_text(request->input.object, "watcherId", ""));
    return e2b_health(request, err);
}

static int refuse_if_gone(int r, struct error *err)
{
    if (r != -ENOENT)
        return r;
    return error_api(err, ERROR_FILE_NOT_FOUND,
                     "there is no such watcher; it was stopped, or lost with its gateway");
}

int e2b_take_watcher_events(struct e2b_request *request, struct error *err)
{
    const char *mailbox;
    const char **messages = NULL;
    int r = find_mailbox(request, &mailbox, err);
    if (r == 0 && task_sleep(SETTLING_MS) < 0)
        r = error_set(err, -ECANCELED, "wait for changes");
    if (r != 0 ||
        (r = refuse_if_gone(mailbox_take(request->arena, mailbox, &messages, err), err)) != 0)
        return r;

    cJSON *events = json_add_array(request->reply, "events");
    for (; *messages && !after_prefix(*messages, "{\"ended\""); messages++)
        cJSON_AddItemToArray(events, cJSON_CreateRaw(*messages));
    if (!*messages)
        return 0;
    /* The last word stays, and is told once no events come before it. */
    cJSON *word = NULL;
    r = refuse_if_gone(mailbox_put(mailbox, *messages, INT32_MAX, err), err)
            ?: json_parse(request->arena, slice_of(*messages), &word, err);
    if (r < 0 || events->child)
        return r;
    return error_api(err, ERROR_OUTPUT_DROPPED, "the watch has ended: %s",
                     json_get_text(word, "ended", ""));
}

int e2b_remove_watcher(struct e2b_request *request, struct error *err)
{
    const char *mailbox;
    return find_mailbox(request, &mailbox, err) ?: refuse_if_gone(mailbox_close(mailbox, err), err);
}

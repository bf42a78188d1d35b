#include "election.h"

#include "common/crypto.h"
#include "common/log.h"
#include "common/metrics.h"
#include "common/service.h"
#include "runtime/kubernetes/lease.h"
#include "store/manager.h"
#include "store/pool.h"

#include "news.h"
#include "profiles.h"
#include "starter.h"

#define LONGEST_INTERVAL_MS 1000
#define SHORTEST_PRESENCE_MS 5000

static int64_t lease_ms;

const struct setting election_settings[] = {
    {"LEADER_LEASE_MS", SETTING_INT, &lease_ms, "3000",
     "How long the pools can be without a leader after it dies.", .min = 100, .max = INT32_MAX},
    {0},
};

static struct {
    char name[ID_SIZE];
    enum {
        UNANNOUNCED,
        UNHEARD,
        RULING,
        SUPERSEDED
    } standing;
    deadline_t present_until; /* in Postgres, without which a leader can fill no pool */
    bool is_leaving;
    bool may_hold_lease;
    deadline_t leads_until;
    bool has_stood;
    uint64_t proclaimed_version; /* of the profiles */
} self;

static struct metric leadership = {"emberpod_pool_leader", METRIC_GAUGE,
                                   "1 on the replica that fills the pools."};

static bool may_stand(void)
{
    return self.standing == RULING && !deadline_passed(self.present_until) && !self.is_leaving;
}

bool election_is_leader(void)
{
    return may_stand() && !deadline_passed(self.leads_until);
}

bool election_has_been_held(void)
{
    return self.has_stood;
}

bool election_is_superseded(void)
{
    return self.standing == SUPERSEDED;
}

bool election_has_proclaimed(void)
{
    return election_is_leader() && self.proclaimed_version == profiles.version;
}

int64_t election_interval_ms(void)
{
    return MIN(LONGEST_INTERVAL_MS, lease_ms / 3);
}

static void announce(void)
{
    cleanup_arena struct arena arena = {0};
    uint64_t version = profiles.version;
    cJSON *revisions = json_new_object(&arena);
    cJSON *names = json_new_object(&arena);
    for (size_t i = 0; i < profiles.count; i++) {
        cJSON_AddStringToObject(revisions, profiles.items[i].shape, profiles.items[i].revision);
        cJSON_AddStringToObject(names, profiles.items[i].shape, profiles.items[i].name);
    }
    struct manager_record record = {self.name, profiles.settings_digest,
                                    json_print(&arena, revisions).data, election_is_leader(),
                                    json_print(&arena, names).data};

    struct error err;
    bool is_ruling = false;
    __auto_type before = self.standing;
    int64_t presence_ms = MAX(lease_ms, SHORTEST_PRESENCE_MS);
    if (manager_announce(&record, presence_ms, &is_ruling, &err) < 0) {
        LOG_AT(err.kind ? LOG_LEVEL_DEBUG : LOG_LEVEL_WARN, "cannot announce this replica",
               LOG_ERROR(&err));
        self.standing = before == UNANNOUNCED ? UNHEARD : before;
    } else {
        self.standing = is_ruling ? RULING : SUPERSEDED;
        self.present_until = deadline_in(presence_ms);
        self.proclaimed_version = record.is_leader ? version : 0;
    }
    if (self.standing == before)
        return;
    if (self.standing == SUPERSEDED)
        log_info("a newer replica has other settings, and the pools follow those");
    news_tell();
}

/* Not before the WarmPools are known, or their pods would count as outdated. */
static void keep_announcing(void *unused)
{
    uint64_t seen = 0;
    do {
        if (profiles.version)
            announce();
    } while (news_await(&seen, election_interval_ms()) && !self.is_leaving);

    struct error err;
    if (manager_withdraw(self.name, &err) < 0)
        log_debug("this replica's record is left to expire", LOG_ERROR(&err));
}

static void stand_in_cluster(void)
{
    static struct error last;
    struct error err;
    bool is_holder;
    deadline_t until = deadline_in(lease_ms);
    if (lease_take(self.name, lease_ms, &is_holder, &err) == 0) {
        self.may_hold_lease = is_holder;
        self.leads_until = is_holder ? until : 0;
        last.message[0] = '\0';
    } else if (!err.kind && !task_is_cancelled() && !streq(err.message, last.message)) {
        /* What we hold still stands, until it runs out. */
        log_error("cannot stand for election", LOG_ERROR(&err));
        last = err;
    }
}

/* Without Redis nobody can claim a pod, so nobody needs to lead. */
static void stand_in_redis(void)
{
    struct error err;
    if (pool_lead(self.name, lease_ms, &self.may_hold_lease, &err) < 0)
        self.may_hold_lease = false;
    self.leads_until = self.may_hold_lease ? NO_DEADLINE : 0;
}

static void resign(void)
{
    TASK_SHIELD();
    struct error err;
    self.leads_until = 0;
    if (self.may_hold_lease &&
        (starter_runtime->is_cluster ? lease_give_up : pool_resign)(self.name, &err) < 0)
        log_warn("the next leader must wait for the lease", LOG_ERROR(&err));
    self.may_hold_lease = false;
}

static void keep_standing(void *unused)
{
    uint64_t seen = 0;
    bool was_leader = false;
    do {
        bool is_announced = self.standing != UNANNOUNCED;
        if (!may_stand())
            resign();
        else if (starter_runtime->is_cluster)
            stand_in_cluster();
        else
            stand_in_redis();
        self.has_stood |= is_announced;

        bool is_leader = election_is_leader();
        metric_record(&leadership, is_leader);
        if (is_leader != was_leader) {
            log_info(is_leader ? "now the leader" : "no longer the leader");
            news_tell();
        }
        was_leader = is_leader;
    } while (news_await(&seen, was_leader && starter_runtime->is_cluster ? lease_ms / 3
                                                                         : election_interval_ms()));
    resign();
}

/* At once, and not after the last request, which may take as long as a pod's start. */
static void leave_at_drain(void *unused)
{
    if (service_await_drain(NO_DEADLINE, &(deadline_t){0}) < 0)
        return;
    self.is_leaving = true;
    news_tell();
}

void election_start(void)
{
    crypto_random_id("mgr", self.name, sizeof self.name);
    service_spawn(keep_announcing, NULL);
    service_spawn(keep_standing, NULL);
    service_spawn(leave_at_drain, NULL);
}

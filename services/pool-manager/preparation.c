#include "preparation.h"

#include "common/task.h"
#include "ops/checkpoint/checkpoint.h"
#include "ops/repl/spares.h"
#include "protocol/agent_call.h"
#include "store/template_pod.h"

/* A restore may take minutes, but the pod of a pool manager that has died must go soon. */
#define TERM_MS 15000

static void keep_holding(void *pod)
{
    struct error err;
    while (task_sleep(TERM_MS / 3) == 0 && template_pod_hold(pod, TERM_MS, &err) != -ESTALE)
        ;
}

/* Nothing is run, since the files are a tenant's and nobody pays for an idle pod. */
static int restore(const char *checkpoint_id, const struct sandbox *stand_in, struct error *err)
{
    cleanup_arena struct arena arena = {0};
    struct checkpoint checkpoint;
    const struct checkpoint_restoration restoration = {&checkpoint, stand_in, CHECKPOINT_EXACT};
    return checkpoint_load(&arena, stand_in->org_id, checkpoint_id, &checkpoint, err)
               ?: checkpoint_restore(&restoration, err);
}

/* The agent serves only a sandbox, so the pod's own id stands in for one. It is given no variable
 * or secret. */
static int prepare(const struct profile *profile, const struct pod_endpoint *pod, struct error *err)
{
    const struct sandbox stand_in = {
        .id = pod->id, .org_id = profile->assignment.org_id, .spec = profile->spec, .pod = *pod};
    int r = agent_bind(pod, stand_in.id, NULL, err);
    if (r < 0)
        return r;
    if (profile->checkpoint_id)
        return restore(profile->checkpoint_id, &stand_in, err)
                   ?: agent_unbind(pod, stand_in.id, err);
    return repl_start_spares(&stand_in, profile->kernels, err)
               ?: agent_bequeath(pod, stand_in.id, err);
}

int preparation_run(const struct profile *profile, struct pod_endpoint *pod, struct error *err)
{
    if (!profile->checkpoint_id && !profile->kernels)
        return 0;

    struct task_group holder = {0};
    task_group_spawn(&holder, keep_holding, pod);
    int r = template_pod_hold(pod, TERM_MS, err) ?: prepare(profile, pod, err);
    task_group_stop(&holder);
    if (r == 0) {
        pod->epoch++;
        return 0;
    }

    pod_discard(pod->id);
    return task_is_cancelled() ? -ECANCELED : r;
}

#include "runtime/kubernetes/placement.h"

#include "runtime/kubernetes/pods.h"
#include "runtime/kubernetes/settings.h"

/* From a node's name to when we learned that it is cordoned. */
static struct map cordons = {.free_value = free};

/* In a merge patch, null removes. */
int placement_mark(const struct pod_holder *holder, struct error *err)
{
    bool is_held = holder->sandbox_id;
    cleanup_arena struct arena arena = {0};
    cJSON *patch = json_new_object(&arena);
    cJSON *metadata = json_add_object(patch, "metadata");
    cJSON *labels = json_add_object(metadata, "labels");
    json_add_text_or_null(labels, "emberpod.dev/sandbox", holder->sandbox_id);
    json_add_text_or_null(labels, "emberpod.dev/organization", holder->org_id);
    cJSON *annotations = json_add_object(metadata, "annotations");
    json_add_text_or_null(annotations, SAFE_TO_EVICT, is_held ? "false" : "true");
    json_add_text_or_null(annotations, "karpenter.sh/do-not-disrupt", is_held ? "true" : NULL);

    cJSON *pod;
    int r = kube_patch(pods_path_of(holder->pod_id, &arena), patch, &arena, &pod, err);
    if (r < 0)
        return r;
    struct pod_report report = status_read(pod, false, &arena).report;
    return report.condition == POD_ALIVE ? 0 : error_text(err, -ENOENT, "%s", report.detail);
}

static void trim_node(cJSON *node)
{
    cJSON_DeleteItemFromObjectCaseSensitive(node, "status");
}

/* A node that is uncordoned leaves the selection, which a watch reports as a deletion. */
static void on_node_change(const cJSON *node, bool is_deleted)
{
    const char *name = kube_metadata(node, "name");
    if (is_deleted) {
        map_remove(&cordons, name);
    } else if (!map_get(&cordons, name)) {
        int64_t *since = xmalloc(sizeof *since);
        *since = clock_unix_ms();
        map_put(&cordons, name, since);
    }
}

const char *placement_node_of(const char *id)
{
    return json_get_text(json_get(kube_cache_get(pods_cache(), id), "spec"), "nodeName", NULL);
}

int64_t placement_cordoned_since(const char *id)
{
    static struct kube_cache nodes = {
        {"/api/v1/nodes", .fields = "spec.unschedulable=true"}, trim_node, on_node_change};
    static bool is_watching;
    if (kubernetes_config.watches_nodes && !is_watching) {
        is_watching = true;
        task_spawn(kube_cache_run, &nodes);
    }

    const int64_t *since = map_get(&cordons, placement_node_of(id) ?: "");
    return since ? *since : 0;
}

#include "runtime/kubernetes/manifest.h"

#include "common/base64.h"
#include "common/text.h"
#include "protocol/link.h"
#include "protocol/pod_layout.h"
#include "runtime/kubernetes/placement.h"
#include "runtime/kubernetes/settings.h"

#define LABEL(name) "app.kubernetes.io/" name
#define AGENT_IN_IMAGE "/usr/local/bin/emberpod-agent"
/* The kubelet counts the agent and its log against the pod's storage. */
#define STORAGE_HEADROOM (16 * MiB)
#define HANDOVER_BYTES (64 * KiB)
/* The agent ends at SIGTERM. With 0, the API would forget the pod while it still ran. */
#define GRACE_SECONDS 1

#define CONTAINER_SECURITY                                                                         \
    "{\"readOnlyRootFilesystem\":true,\"allowPrivilegeEscalation\":false,"                         \
    "\"capabilities\":{\"drop\":[\"ALL\"]}}"

struct draft {
    const struct pod_spec *spec;
    const struct pod_options *options;
    const cJSON *writable_paths;
    struct arena *arena;
};

static const struct pod_directory usual_directories[] = POD_DIRECTORIES;

const char *manifest_selector(struct arena *arena)
{
    return arena_printf(arena,
                        LABEL("name=emberpod,") LABEL("component=sandbox,") LABEL("instance=%s"),
                        kubernetes_config.instance);
}

/* Starts from the operator's own entries, if there are any. */
static cJSON *add_map(cJSON *object, const char *key, const cJSON *entries)
{
    cJSON *map = entries ? cJSON_Duplicate(entries, true) : cJSON_CreateObject();
    json_add(object, key, map);
    return map;
}

static cJSON *add_metadata(cJSON *object, const char *kind, const char *name,
                           const cJSON *extra_labels)
{
    json_add_text(object, "apiVersion", "v1");
    json_add_text(object, "kind", kind);
    cJSON *metadata = json_add_object(object, "metadata");
    json_add_text(metadata, "name", name);
    cJSON *labels = add_map(metadata, "labels", extra_labels);
    json_set_text(labels, LABEL("name"), "emberpod");
    json_set_text(labels, LABEL("component"), "sandbox");
    json_set_text(labels, LABEL("instance"), kubernetes_config.instance);
    return metadata;
}

static void add_bytes(cJSON *object, const char *key, int64_t bytes)
{
    json_add_text(object, key, INT_TEXT(bytes));
}

static cJSON *add_amounts(const struct draft *draft, cJSON *resources, const char *key,
                          struct pod_requests amounts)
{
    cJSON *object = json_add_object(resources, key);
    json_add_text(object, "cpu", arena_printf(draft->arena, "%sm", INT_TEXT(amounts.cpu_millis)));
    add_bytes(object, "memory", amounts.memory_bytes);
    add_bytes(object, "ephemeral-storage", amounts.disk_bytes);
    return object;
}

static int64_t request_within(int64_t request, int64_t limit)
{
    return request ? MIN(request, limit) : limit;
}

/* Init containers have the same, which costs the pod nothing and satisfies a quota. */
static void add_resources(const struct draft *draft, cJSON *container, int64_t gpu_count)
{
    const struct pod_spec *spec = draft->spec;
    const struct pod_requests *asked = &draft->options->requests;
    struct pod_requests limits = {spec->cpu_millis, spec->memory_bytes,
                                  spec->disk_bytes + STORAGE_HEADROOM};
    struct pod_requests requests = {request_within(asked->cpu_millis, limits.cpu_millis),
                                    request_within(asked->memory_bytes, limits.memory_bytes),
                                    request_within(asked->disk_bytes, limits.disk_bytes)};

    cJSON *resources = json_add_object(container, "resources");
    add_amounts(draft, resources, "requests", requests);
    cJSON *limited = add_amounts(draft, resources, "limits", limits);
    if (gpu_count)
        json_add_text(limited, kubernetes_config.gpu_resource, INT_TEXT(gpu_count));
}

/* The kubelet would expand $(NAME), and reads $$ as $. */
static void add_word(cJSON *container, const char *word)
{
    cleanup_buffer struct buffer escaped = {0};
    for (; *word; word++)
        buffer_append(&escaped, *word == '$' ? "$$" : word, *word == '$' ? 2 : 1);
    cJSON_AddItemToArray(cJSON_GetObjectItemCaseSensitive(container, "command"),
                         cJSON_CreateString(buffer_text(&escaped)));
}

enum access {
    READ_WRITE,
    READ_ONLY,
};

static void add_mount(cJSON *container, const char *path, const char *volume, const char *part,
                      enum access access)
{
    cJSON *mount = json_append_object(cJSON_GetObjectItemCaseSensitive(container, "volumeMounts"));
    json_add_text(mount, "name", volume);
    json_add_text(mount, "mountPath", path);
    json_add_text(mount, "subPath", part);
    json_add_bool(mount, "readOnly", access == READ_ONLY);
}

static cJSON *add_container(const struct draft *draft, cJSON *list, const char *name,
                            const char *step)
{
    bool is_ours = streq(name, PREPARE_CONTAINER);
    cJSON *container = json_append_object(list);
    json_add_text(container, "name", name);
    json_add_text(container, "image", is_ours ? kubernetes_config.agent_image : draft->spec->image);
    json_add_text(container, "imagePullPolicy",
                  is_ours ? kubernetes_config.agent_pull_policy
                          : kubernetes_config.image_pull_policy);
    json_add_raw(container, "securityContext", CONTAINER_SECURITY);
    json_add_text(container, "terminationMessagePolicy", "FallbackToLogsOnError");
    add_resources(draft, container, streq(name, SANDBOX_CONTAINER) ? draft->spec->gpu.count : 0);

    json_add_array(container, "command");
    add_word(container, is_ours ? AGENT_IN_IMAGE : POD_AGENT);
    add_word(container, step);
    json_add_array(container, "volumeMounts");
    add_mount(container, POD_TOOLS, "tools", NULL, is_ours ? READ_WRITE : READ_ONLY);
    return container;
}

/* NULL unless it is one that every sandbox has. */
static const char *usual_name_of(const char *path)
{
    for (size_t i = 0; i < ARRAY_SIZE(usual_directories); i++)
        if (streq(path, usual_directories[i].path))
            return usual_directories[i].name;
    return NULL;
}

static void add_writable_paths(const struct draft *draft, cJSON *copier, cJSON *sandbox)
{
    add_mount(copier, POD_DISK, "disk", NULL, READ_WRITE);
    size_t count = 0;
    const cJSON *path;
    cJSON_ArrayForEach(path, draft->writable_paths) {
        const char *name = usual_name_of(path->valuestring);
        if (!name) {
            name = arena_printf(draft->arena, "copy-%zu", count++);
            add_mount(sandbox, path->valuestring, "disk", name, READ_WRITE);
            add_word(sandbox, "--writable-path");
            add_word(sandbox, path->valuestring);
        }
        add_word(copier, path->valuestring);
        add_word(copier, name);
    }
}

static void add_port(cJSON *ports, const char *name, int number)
{
    cJSON *port = json_append_object(ports);
    json_add_text(port, "name", name);
    json_add_int(port, "containerPort", number);
}

/* It gets no --max-processes: RLIMIT_NPROC counts a uid's processes in all of a node's pods. */
static cJSON *add_sandbox_container(const struct draft *draft, cJSON *list)
{
    cJSON *container = add_container(draft, list, SANDBOX_CONTAINER, POD_STEP_RUN);
    add_word(container, "--metrics-port");
    add_word(container, INT_TEXT(POD_METRICS_PORT));
    add_word(container, "--max-file-bytes");
    add_word(container, INT_TEXT(draft->spec->disk_bytes));
    if (pod_spec_is_wasm(draft->spec)) {
        add_word(container, "--commands");
        add_word(container, "wasm");
    }
    json_add_text(container, "workingDir", POD_WORKSPACE);
    cJSON *ports = json_add_array(container, "ports");
    add_port(ports, "agent", POD_AGENT_PORT);
    add_port(ports, "metrics", POD_METRICS_PORT);

    add_mount(container, POD_HANDOVER, "handover", NULL, READ_WRITE);
    add_mount(container, "/etc/passwd", "tools", "passwd", READ_ONLY);
    add_mount(container, "/etc/group", "tools", "group", READ_ONLY);
    add_mount(container, "/dev/shm", "shm", NULL, READ_WRITE);
    for (size_t i = 0; i < ARRAY_SIZE(usual_directories); i++)
        add_mount(container, usual_directories[i].path, "disk", usual_directories[i].name,
                  READ_WRITE);
    return container;
}

static void add_containers(const struct draft *draft, cJSON *spec)
{
    cJSON *first = json_add_array(spec, "initContainers");
    cJSON *preparer = add_container(draft, first, PREPARE_CONTAINER, POD_STEP_PREPARE);
    add_mount(preparer, POD_SECRET, "secret", NULL, READ_ONLY);
    add_mount(preparer, POD_HANDOVER, "handover", NULL, READ_WRITE);
    add_mount(preparer, POD_DISK, "disk", NULL, READ_WRITE);

    cJSON *sandbox = add_sandbox_container(draft, json_add_array(spec, "containers"));
    if (draft->writable_paths)
        add_writable_paths(draft, add_container(draft, first, COPY_CONTAINER, POD_STEP_COPY),
                           sandbox);
}

static cJSON *add_volume(cJSON *volumes, const char *name, const char *kind)
{
    cJSON *volume = json_append_object(volumes);
    json_add_text(volume, "name", name);
    return json_add_object(volume, kind);
}

static void add_memory_volume(cJSON *volumes, const char *name, int64_t bytes)
{
    cJSON *source = add_volume(volumes, name, "emptyDir");
    json_add_text(source, "medium", "Memory");
    add_bytes(source, "sizeLimit", bytes);
}

static void add_volumes(const struct draft *draft, const char *id, cJSON *spec)
{
    cJSON *volumes = json_add_array(spec, "volumes");
    add_volume(volumes, "tools", "emptyDir");
    add_bytes(add_volume(volumes, "disk", "emptyDir"), "sizeLimit", draft->spec->disk_bytes);
    add_memory_volume(volumes, "shm", draft->spec->memory_bytes / 2);
    add_memory_volume(volumes, "handover", HANDOVER_BYTES);
    json_add_text(add_volume(volumes, "secret", "secret"), "secretName", id);
}

static void add_confinement(const struct draft *draft, cJSON *spec)
{
    json_add_text(spec, "runtimeClassName",
                  json_get_text(kubernetes_config.runtime_classes, draft->spec->isolation, NULL));
    json_add_bool(spec, "automountServiceAccountToken", false);
    json_add_bool(spec, "enableServiceLinks", false);
    cJSON *security = json_add_object(spec, "securityContext");
    json_add_bool(security, "runAsNonRoot", true);
    json_add_int(security, "runAsUser", POD_UID);
    json_add_int(security, "runAsGroup", POD_UID);
    json_add_text(json_add_object(security, "seccompProfile"), "type", "RuntimeDefault");
}

static void add_if_given(cJSON *object, const char *key, const cJSON *value)
{
    if (value)
        json_add(object, key, cJSON_Duplicate(value, true));
}

static void add_options(const struct draft *draft, cJSON *spec)
{
    const struct pod_options *options = draft->options;
    cJSON *selector = add_map(spec, "nodeSelector", options->node_selector);
    if (draft->spec->gpu.type)
        json_set_text(selector, kubernetes_config.gpu_type_label, draft->spec->gpu.type);
    add_if_given(spec, "tolerations", options->tolerations);
    add_if_given(spec, "topologySpreadConstraints", options->topology_spread);
    add_if_given(spec, "affinity", options->affinity);
    json_add_text(spec, "priorityClassName", options->priority_class);
    json_add_text(spec, "serviceAccountName", options->service_account);

    cJSON *secrets = json_add_array(spec, "imagePullSecrets");
    const cJSON *name;
    cJSON_ArrayForEach(name, options->pull_secrets)
        json_add_text(json_append_object(secrets), "name", name->valuestring);
}

cJSON *manifest_pod(const struct pod_launch *launch, const struct pod_options *options,
                    struct arena *arena)
{
    const struct draft draft = {&launch->spec, options,
                                pod_spec_writable_paths(&launch->spec, arena), arena};
    cJSON *pod = json_new_object(arena);
    cJSON *metadata = add_metadata(pod, "Pod", launch->id, options->labels);
    json_set_text(add_map(metadata, "annotations", options->annotations), SAFE_TO_EVICT, "true");

    cJSON *spec = json_add_object(pod, "spec");
    json_add_text(spec, "restartPolicy", "Never");
    json_add_int(spec, "terminationGracePeriodSeconds", GRACE_SECONDS);
    json_add_text(spec, "hostname", "sandbox");
    add_confinement(&draft, spec);
    add_options(&draft, spec);
    add_containers(&draft, spec);
    add_volumes(&draft, launch->id, spec);
    return pod;
}

cJSON *manifest_secret(const struct pod_launch *launch, const char *uid, struct arena *arena)
{
    cJSON *secret = json_new_object(arena);
    cJSON *metadata = add_metadata(secret, "Secret", launch->id, NULL);
    cJSON *owner = json_append_object(json_add_array(metadata, "ownerReferences"));
    json_add_text(owner, "apiVersion", "v1");
    json_add_text(owner, "kind", "Pod");
    json_add_text(owner, "name", launch->id);
    json_add_text(owner, "uid", uid);

    /* So that the kubelet need not keep a watch on it. */
    json_add_bool(secret, "immutable", true);
    cleanup_buffer struct buffer key = {0};
    base64_append(&key, (struct slice){(const char *)launch->key, POD_KEY_SIZE});
    json_add_text(json_add_object(secret, "data"), POD_KEY_FILE, buffer_text(&key));
    return secret;
}

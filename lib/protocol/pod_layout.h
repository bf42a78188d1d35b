/* What a driver, which lays a pod out, and the agent in that pod agree on. */
#pragma once

#define POD_UID 1001
#define POD_WORKSPACE "/workspace"
#define POD_HOME "/home/user"
/* Where images, and the local stack, keep the parts of deploy/sandbox/toolkit. */
#define POD_TOOLKIT "/opt/emberpod"
#define POD_AGENT_PORT 9999
#define POD_METRICS_PORT 9998

/* An image need not know our uid, and many tools fail for a user without a name. */
#define POD_PASSWD                                                                                 \
    "root:x:0:0:root:/root:/usr/sbin/nologin\n"                                                    \
    "user:x:1001:1001:Sandbox user:" POD_HOME ":/bin/sh\n"                                         \
    "nobody:x:65534:65534:nobody:/nonexistent:/usr/sbin/nologin\n"

/* The agent's first argument, in each of the pod's containers. */
#define POD_STEP_PREPARE "pod-prepare"
#define POD_STEP_COPY                                                                              \
    "pod-copy"                 /* then pairs: a directory of the image, and its name on the disk */
#define POD_STEP_RUN "pod-run" /* then more of the agent's options */

/* Where the volumes are mounted. */
#define POD_PRIVATE_DIRECTORY "/.emberpod"
#define POD_TOOLS POD_PRIVATE_DIRECTORY "/tools"
#define POD_SECRET POD_PRIVATE_DIRECTORY "/secret"
#define POD_HANDOVER POD_PRIVATE_DIRECTORY "/handover"
#define POD_DISK POD_PRIVATE_DIRECTORY "/disk"

#define POD_AGENT POD_TOOLS "/emberpod-agent"
#define POD_KEY_FILE "key"

/* Without an identity, git refuses to commit. */
#define POD_GITCONFIG                                                                              \
    "[user]\n\tname = Sandbox user\n\temail = user@sandbox.invalid\n"                              \
    "[init]\n\tdefaultBranch = main\n"

struct pod_directory {
    const char *path;
    const char *name; /* on the disk */
    unsigned mode;
};

#define POD_MOST_WRITABLE_PATHS 16

/* What every sandbox may write to. */
/* clang-format off */
#define POD_DIRECTORIES {               \
    {POD_WORKSPACE, "workspace", 0755}, \
    {POD_HOME, "home", 0755},           \
    {"/tmp", "tmp", 01777},             \
    {"/var/tmp", "var-tmp", 01777},     \
}
/* clang-format on */

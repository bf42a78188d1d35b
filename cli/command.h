/* A command is a file under commands/ and a row of the table in commands/catalogue.c. */
#pragma once

#include "api_client.h"
#include "options.h"

struct invocation {
    struct arena arena; /* lasts until the command returns */
    const struct command *command;
    struct words operands;
    cJSON *fields; /* from the options and operands that name one */
    bool wants_json;
    const char *dir;
    struct api_client api; /* open if the kind is COMMAND_CLIENT */
};

enum command_kind {
    /* Its operands are `operands`, and any failure exits with 1. */
    COMMAND_PLAIN,
    /* Its operands are rows of `options`, and the exit status tells failures apart. */
    COMMAND_TOOL,
    /* A tool that also takes --json and --dir. */
    COMMAND_REPORT,
    /* The same, and it is given a client of the API. */
    COMMAND_CLIENT,
};

/* A call of the API and the way to show its reply, for a command that needs no code of its own. */
struct api_request {
    /* "POST /sandbox/{id}/stop". Other fields go in the body or the query. A list in the path makes
     * a call for each item. */
    const char *route;
    const char *other_route; /* for when a field of that path is not given */
    const char *defaults;    /* a JSON object of fields */

    const char *list;    /* the reply's array, which is shown as a table */
    bool is_paged;       /* then every page is read, up to the field `limit` */
    int page_size;       /* 0: 100 */
    const char *having;  /* leaves out the items in which this number is 0 */
    const char *item;    /* the reply's object that is shown, if not the whole */
    const char *columns; /* see client/view.h */
    const char *says;    /* in place of columns: a line with {fields} of the reply or the request */
    const char *note;    /* likewise, on standard error */
    /* In place of all those. Gives the exit status. */
    int (*show)(const struct invocation *invocation, const cJSON *reply);
};

struct command {
    const char *name; /* one word or several; it must not start another's */
    const char *summary;
    enum command_kind kind;
    struct api_request request; /* makes it a client; carried out unless there is a `run` */
    const char *operands;       /* as the usage line shows them; NULL if it takes none */
    bool has_one_operand;       /* then options may also follow it */
    const struct option *options;
    const char *examples;
    /* For a command that passes on another's status: the one that marks a failure of its own. */
    int failure_status;

    /* Optional. Runs before the event loop exists, so it may fork and close descriptors. */
    int (*prepare)(struct error *err);
    /* Runs in a task. Gives the exit status, or -errno to have `err` printed. */
    int (*run)(struct invocation *invocation, struct error *err);
};

#define DIR_OPTION(variable)                                                                       \
    {                                                                                              \
        "--dir", "D", OPTION_TEXT, (variable), "The local stack's state directory"                 \
    }

#define SANDBOX_OPERAND OPERAND("SANDBOX", TEXT, "sandbox_id", "A sandbox's id")
#define LIMIT_OPTION                                                                               \
    {                                                                                              \
        "--limit", "N", OPTION_INT, NULL, "Show at most this many", 1, INT32_MAX, "limit"          \
    }
#define SHAPE_OPTIONS(prefix)                                                                      \
    FIELD("--cpus", "N", TEXT, prefix "cpus", "Such as 2, 0.5 or 500m"),                           \
        FIELD("--memory", "SIZE", TEXT, prefix "memory", "Such as 512Mi or 2G"),                   \
        FIELD("--disk", "SIZE", TEXT, prefix "ephemeral_storage", "Such as 10Gi"),                 \
        FIELD("--image", "NAME", TEXT, prefix "image", "An image that the server allows"),         \
        FIELD("--isolation", "TIER", TEXT, prefix "isolation",                                     \
              "container, gvisor, kata, firecracker or wasm"),                                     \
        FIELD("--env", "NAME=VALUE", PAIRS, prefix "env", "Set a variable; may be repeated")

/* Each of these ends with a zeroed row. */
extern const struct command api_key_commands[];
extern const struct command artifact_commands[];
extern const struct command audit_commands[];
extern const struct command billing_commands[];
extern const struct command checkpoint_commands[];
extern const struct command computer_use_commands[];
extern const struct command config_commands[];
extern const struct command deploy_commands[];
extern const struct command egress_commands[];
extern const struct command mcp_commands[];
extern const struct command pool_commands[];
extern const struct command sandbox_commands[];
extern const struct command secret_commands[];
extern const struct command session_commands[];
extern const struct command template_commands[];
extern const struct command tunnel_commands[];
extern const struct command webhook_commands[];

extern const struct command command_admin_log;
extern const struct command command_admin_org_create;
extern const struct command command_admin_org_credit;
extern const struct command command_admin_org_list;
extern const struct command command_admin_org_reinstate;
extern const struct command command_admin_org_set;
extern const struct command command_admin_org_suspend;
extern const struct command command_admin_plan_list;
extern const struct command command_admin_plan_set;
extern const struct command command_admin_pool_drain;
extern const struct command command_admin_pool_list;
extern const struct command command_admin_price_list;
extern const struct command command_admin_price_set;
extern const struct command command_admin_sandbox_list;
extern const struct command command_admin_sandbox_stop;
extern const struct command command_backup;
extern const struct command command_benchmark;
extern const struct command command_completion;
extern const struct command command_cp;
extern const struct command command_doctor;
extern const struct command command_down;
extern const struct command command_encryption_rotate;
extern const struct command command_encryption_status;
extern const struct command command_env;
extern const struct command command_execute;
extern const struct command command_grade;
extern const struct command command_image_import;
extern const struct command command_image_list;
extern const struct command command_image_remove;
extern const struct command command_mcp_serve;
extern const struct command command_platform_status;
extern const struct command command_repl;
extern const struct command command_restore;
extern const struct command command_run;
extern const struct command command_shell;
extern const struct command command_snapshot;
extern const struct command command_status;
extern const struct command command_toolkit_install;
extern const struct command command_up;
extern const struct command command_usage_export;

#include "catalogue.h"

static const struct row {
    const struct command *command;
    const struct command *family; /* in place of one */
    const char *summary;          /* of all that share the first word */
    const char *heading;
} rows[] = {
    {&command_up, .heading = "A local stack"},
    {&command_down},
    {&command_status},
    {&command_env},
    {&command_image_import, .summary = "Import images, and list or remove them"},
    {&command_image_list},
    {&command_image_remove},
    {&command_toolkit_install, .summary = "Install kernels and other programs for sandboxes"},
    {&command_run, .heading = "Running code"},
    {&command_execute},
    {&command_shell},
    {&command_repl},
    {&command_cp},
    {.family = sandbox_commands, .summary = "Create, list, pause, fork and stop sandboxes"},
    {.family = session_commands,
     .summary = "Run agent sessions, which have a budget and outlast a sandbox"},
    {.family = computer_use_commands,
     .summary = "Take screenshots of a desktop, and use its mouse and keyboard"},
    {.family = mcp_commands,
     .summary = "Run MCP servers in a sandbox, or serve Emberpod's own tools"},
    {&command_mcp_serve},
    {.family = tunnel_commands, .summary = "Reach a sandbox's ports"},
    {.family = checkpoint_commands,
     .summary = "Save a sandbox's files, and restore them",
     .heading = "Keeping state"},
    {&command_snapshot},
    {.family = template_commands, .summary = "Build what new sandboxes start from"},
    {.family = pool_commands, .summary = "Keep sandboxes of a template warm"},
    {.family = artifact_commands, .summary = "Keep single files beyond their sandbox"},
    {.family = secret_commands,
     .summary = "Store secrets for sandboxes",
     .heading = "Your organization"},
    {.family = api_key_commands, .summary = "Make and revoke keys"},
    {.family = egress_commands, .summary = "Choose which hosts sandboxes may reach"},
    {.family = webhook_commands, .summary = "Have events posted to a URL"},
    {.family = audit_commands, .summary = "See who did what"},
    {.family = billing_commands, .summary = "See usage, prices and invoices"},
    {.family = config_commands,
     .summary = "Choose the server that these commands use",
     .heading = "A deployment"},
    {&command_platform_status},
    {&command_doctor},
    {&command_grade},
    {&command_benchmark},
    {.family = deploy_commands, .summary = "Install Emberpod on Kubernetes, with Helm"},
    {&command_admin_org_create,
     .summary = "Manage organizations, plans, prices, pools and encryption"},
    {&command_admin_org_list},
    {&command_admin_org_set},
    {&command_admin_org_credit},
    {&command_admin_org_suspend},
    {&command_admin_org_reinstate},
    {&command_admin_plan_list},
    {&command_admin_plan_set},
    {&command_admin_price_list},
    {&command_admin_price_set},
    {&command_admin_sandbox_list},
    {&command_admin_sandbox_stop},
    {&command_admin_pool_list},
    {&command_admin_pool_drain},
    {&command_admin_log},
    {&command_encryption_status},
    {&command_encryption_rotate},
    {&command_backup},
    {&command_restore},
    {&command_usage_export, .summary = "Move old usage to storage"},
    {&command_completion},
};

static const struct command *find_at(size_t index, const struct row **ret_row)
{
    for (const struct row *row = rows; row < rows + ARRAY_SIZE(rows); row++) {
        *ret_row = row;
        if (row->command && index-- == 0)
            return row->command;
        for (const struct command *member = row->family; member && member->name; member++)
            if (index-- == 0)
                return member;
    }
    return NULL;
}

const struct command *catalogue_at(size_t index)
{
    const struct row *row;
    return find_at(index, &row);
}

const char *command_name_within(const struct command *command, const char *group)
{
    const char *rest = after_prefix(command->name, group);
    return !rest || !*group ? rest : after_prefix(rest, " ");
}

const struct command *catalogue_find(struct words *words, struct arena *arena,
                                     const char **ret_group)
{
    const char *group = *ret_group = "";
    while (words->count > 0) {
        const char *name = arena_printf(arena, "%s%s%s", group, *group ? " " : "", *words->items);
        const struct command *command;
        for (size_t i = 0; (command = catalogue_at(i)); i++)
            if (streq(command->name, name) || command_name_within(command, name))
                break;
        if (!command || !*name)
            break;
        *words = (struct words){words->items + 1, words->count - 1};
        if (streq(command->name, name))
            return command;
        group = *ret_group = name;
    }
    return NULL;
}

const struct catalogue_entry *catalogue_entries(const char *group, struct arena *arena)
{
    size_t total = 0, count = 0;
    while (catalogue_at(total))
        total++;
    struct catalogue_entry *entries = arena_alloc(arena, (total + 1) * sizeof *entries);
    const struct command *command;
    const struct row *row;
    for (size_t i = 0; (command = find_at(i, &row)); i++) {
        const char *rest = command_name_within(command, group);
        if (!rest)
            continue;
        size_t size = strcspn(rest, " ");
        const char *word = arena_copy(arena, (struct slice){rest, size});
        const char *summary = !rest[size] ? command->summary : *group ? NULL : row->summary;
        if (count == 0 || !streq(word, entries[count - 1].word))
            entries[count++] = (struct catalogue_entry){word, summary ?: "", row->heading};
    }
    return entries;
}

enum command_kind command_kind(const struct command *command)
{
    return command->request.route ? COMMAND_CLIENT : command->kind;
}

const struct option *command_options(const struct command *command, struct invocation *invocation)
{
    const struct option shared[] = {
        {"--json", NULL, OPTION_FLAG, &invocation->wants_json, "Print JSON"},
        {"--dir", "D", OPTION_TEXT, &invocation->dir, "Use the local stack in D"},
    };
    size_t count = 0;
    while (command->options && command->options[count].name)
        count++;
    struct option *all =
        arena_alloc(&invocation->arena, (count + ARRAY_SIZE(shared) + 1) * sizeof *all);
    for (size_t i = 0; i < count; i++)
        all[i] = command->options[i];
    if (command_kind(command) >= COMMAND_REPORT)
        memcpy(all + count, shared, sizeof shared);
    return all;
}

/* Every command. Dispatch, help and completion all read this table. */
#pragma once

#include "../command.h"

/* In the order of the help. NULL past the last. */
const struct command *catalogue_at(size_t index);

/*
 * Takes words for as long as they start the name of some command. Gives that command, or NULL and
 * the words that were taken, which may be "".
 */
const struct command *catalogue_find(struct words *words, struct arena *arena,
                                     const char **ret_group);

/* What follows `group` and a space in the command's name, or NULL. Every name is in "". */
const char *command_name_within(const struct command *command, const char *group);

struct catalogue_entry {
    const char *word;
    const char *summary;
    const char *heading; /* of the section that starts here, or NULL */
};

/* The words that may follow `group`, each once, and then a zeroed entry. */
const struct catalogue_entry *catalogue_entries(const char *group, struct arena *arena);

enum command_kind command_kind(const struct command *command);
/* Its own and those of its kind, which are stored in `invocation`. */
const struct option *command_options(const struct command *command, struct invocation *invocation);

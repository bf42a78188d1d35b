#pragma once

#include "../command.h"

/* The commands that start with `group`. For "", only their first words. */
void help_print_overview(const char *group, FILE *out);
void help_print_command(const struct command *command, const struct option *options);

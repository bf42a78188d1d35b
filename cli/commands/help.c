#include "help.h"

#include "catalogue.h"

static void print_first_words(FILE *out)
{
    cleanup_arena struct arena arena = {0};
    for (const struct catalogue_entry *entry = catalogue_entries("", &arena); entry->word;
         entry++) {
        if (entry->heading)
            fprintf(out, "\n%s:\n", entry->heading);
        fprintf(out, "  %-16s %s\n", entry->word, entry->summary);
    }
    fputs("\nTo begin:\n  emberpod up --detach\n  emberpod run -- python3 -V\n  emberpod shell\n",
          out);
}

static void print_group(const char *group, FILE *out)
{
    const struct command *command;
    int width = 0;
    for (size_t i = 0; (command = catalogue_at(i)); i++)
        if (command_name_within(command, group))
            width = MAX(width, (int)strlen(command->name));
    fputs("\nCommands:\n", out);
    for (size_t i = 0; (command = catalogue_at(i)); i++)
        if (command_name_within(command, group))
            fprintf(out, "  %-*s  %s\n", width, command->name, command->summary);
}

void help_print_overview(const char *group, FILE *out)
{
    fputs("Usage: emberpod COMMAND [OPTION]...\n", out);
    if (*group)
        print_group(group, out);
    else
        print_first_words(out);
    fputs("\n`emberpod COMMAND --help` shows options and examples.\n"
          "`emberpod --version` shows the version.\n",
          out);
}

void help_print_command(const struct command *command, const struct option *options)
{
    printf("Usage: emberpod %s [OPTION]...", command->name);
    if (command->operands)
        printf(" %s", command->operands);
    const struct option *first = options_next_operand(options);
    for (const struct option *each = first; each; each = options_next_operand(each + 1))
        printf(" %s%s", each->type == OPTION_REST ? "[--] " : "", each->name);
    printf("\n\n%s.\n\n%s:\n", command->summary, first ? "Arguments and options" : "Options");
    options_describe(options, stdout);
    printf("\nExamples:\n%s", command->examples);
}

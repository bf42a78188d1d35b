/* The emberpod command: finds the subcommand, reads its options and runs it in a task. */
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "client/interrupt.h"
#include "client/request.h"
#include "commands/catalogue.h"
#include "commands/help.h"
#include "installation.h"
#include "safe_text.h"

enum {
    EXIT_USAGE = 2,
    EXIT_DENIED,
    EXIT_NOT_FOUND,
    EXIT_CONFLICT,
    EXIT_TRY_AGAIN,
};

/* A checkpoint or a copy of gigabytes answers only when it is done. */
#define CLIENT_PATIENCE_MS 3600000

static int read_plain_arguments(const struct command *command, struct words words,
                                struct arena *arena, struct arguments *ret, struct error *err)
{
    int r = options_parse(command->options, words, arena, ret, err);
    if (r < 0 || ret->wants_help)
        return r;
    if (command->has_one_operand && ret->operands.count > 1) {
        struct words rest = {ret->operands.items + 1, ret->operands.count - 1};
        struct arguments later;
        if ((r = options_parse(command->options, rest, arena, &later, err)) < 0)
            return r;
        if (later.operands.count > 0)
            return error_text(err, -EINVAL, "unexpected argument \"%s\"", later.operands.items[0]);
        ret->wants_help = later.wants_help;
        ret->operands.count = 1;
    }
    if (!command->operands && ret->operands.count > 0)
        return error_text(err, -EINVAL, "unexpected argument \"%s\"", ret->operands.items[0]);
    if (command->operands && ret->operands.count == 0)
        return error_text(err, -EINVAL, "missing %s", command->operands);
    return 0;
}

static int status_of_failure(const struct command *command, int error)
{
    if (command->failure_status || command_kind(command) == COMMAND_PLAIN)
        return command->failure_status ?: EXIT_FAILURE;
    switch (-error) {
    case EINVAL:
        return EXIT_USAGE;
    case EACCES:
        return EXIT_DENIED;
    case ENOENT:
        return EXIT_NOT_FOUND;
    case EEXIST:
        return EXIT_CONFLICT;
    case EAGAIN:
    case ECONNRESET:
    case ENOTCONN:
    case ESRCH:
    case ETIMEDOUT:
        return EXIT_TRY_AGAIN;
    default:
        return EXIT_FAILURE;
    }
}

struct call {
    struct invocation invocation;
    struct error err;
    int result;
};

static int run_command(struct invocation *invocation, struct error *err)
{
    const struct command *command = invocation->command;
    if (command_kind(command) == COMMAND_CLIENT) {
        int r = api_client_open(&invocation->arena, invocation->dir, &invocation->api, err);
        if (r < 0)
            return r;
        invocation->api.patience_ms = CLIENT_PATIENCE_MS;
    }
    return (command->run ?: request_run)(invocation, err);
}

static void call_command(void *argument)
{
    struct call *call = argument;
    call->result = run_command(&call->invocation, &call->err);
    interrupt_finish();
    installation_close();
}

static int dispatch(struct call *call, const struct command *command, struct words words)
{
    struct invocation *invocation = &call->invocation;
    struct arena *arena = &invocation->arena;
    invocation->command = command;
    const struct option *options = command_options(command, invocation);
    bool is_plain = command_kind(command) == COMMAND_PLAIN;
    struct arguments arguments;
    if ((is_plain ? read_plain_arguments(command, words, arena, &arguments, &call->err)
                  : options_parse_mixed(options, words, arena, &arguments, &call->err)) < 0) {
        fprintf(stderr, "emberpod %s: %s\nSee `emberpod %s --help`.\n", command->name,
                safe_text(arena, call->err.message), command->name);
        return command->failure_status ?: EXIT_USAGE;
    }
    if (arguments.wants_help) {
        help_print_command(command, options);
        return EXIT_SUCCESS;
    }

    invocation->operands = arguments.operands;
    invocation->fields = arguments.fields;
    call->result = command->prepare ? command->prepare(&call->err) : 0;
    if (call->result == 0)
        task_run_main(call_command, call);
    if (call->result >= 0 && fflush(stdout) != 0)
        call->result = error_set(&call->err, -errno, "write to standard output");
    if (call->result >= 0)
        return call->result;
    fprintf(stderr, "emberpod %s: %s\n", command->name,
            (is_plain ? safe_lines : safe_text)(arena, call->err.message));
    return status_of_failure(command, call->result);
}

/* Otherwise the next file or socket to be opened would receive what is printed. */
static void fill_standard_descriptors(void)
{
    int fd;
    do
        fd = open("/dev/null", O_RDWR);
    while (fd >= 0 && fd <= STDERR_FILENO);
    close_fd(&fd);
}

static bool is_help(const char *word)
{
    return streq(word, "--help") || streq(word, "-h") || streq(word, "help");
}

/* `group` is the words before `word`, which is NULL if they are all. */
static int explain(struct arena *arena, const char *group, const char *word)
{
    if (word && is_help(word)) {
        help_print_overview(group, stdout);
        return EXIT_SUCCESS;
    }
    if (*group)
        fprintf(stderr, "emberpod: \"%s\" must be followed by the rest of a command below\n\n",
                group);
    else if (word)
        fprintf(stderr, "emberpod: unknown %s \"%s\"\n\n", word[0] == '-' ? "option" : "command",
                safe_text(arena, word));
    help_print_overview(group, stderr);
    return EXIT_USAGE;
}

static int find_and_dispatch(struct call *call, struct words words)
{
    struct arena *arena = &call->invocation.arena;
    bool asks_help = words.count > 1 && streq(*words.items, "help");
    words = (struct words){words.items + asks_help, words.count - asks_help};
    const char *group, *help = "--help";
    const struct command *command = catalogue_find(&words, arena, &group);
    if (asks_help && (command || words.count == 0))
        words = (struct words){&help, 1};
    return command ? dispatch(call, command, words) : explain(arena, group, *words.items);
}

int main(int argc, const char **argv)
{
    fill_standard_descriptors();
    signal(SIGPIPE, SIG_IGN);

    if (argc > 1 && streq(argv[1], "--version")) {
        puts("emberpod " EMBERPOD_VERSION);
        return EXIT_SUCCESS;
    }
    struct call call = {0};
    int status = find_and_dispatch(&call, (struct words){argv + 1, argc - 1});
    arena_clear(&call.invocation.arena);
    return status;
}

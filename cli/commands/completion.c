/* Each shell's script only asks this program, which answers from the catalogue. */
#include "catalogue.h"
#include "common/crypto.h"
#include "common/text.h"

#define LOOKUP_PATIENCE_MS 1000

static const struct {
    const char *shell;
    const char *script;
} scripts[] = {
    {"bash", "_emberpod() {\n"
             "    local word words\n"
             "    # COMP_WORDS is also split at each = and :.\n"
             "    read -ra words <<<\"${COMP_LINE:0:COMP_POINT}\"\n"
             "    [[ ${COMP_LINE:COMP_POINT-1:1} != ' ' ]] || words+=('')\n"
             "    COMPREPLY=()\n"
             "    while IFS=$'\\t' read -r word _; do\n"
             "        COMPREPLY+=(\"$word\")\n"
             "    done < <(\"${1/#\\~/$HOME}\" completion words -- \"${words[@]:1}\" 2>/dev/null)\n"
             "}\n"
             "complete -o default -F _emberpod emberpod\n"},
    {"zsh",
     "#compdef emberpod\n"
     "_emberpod() {\n"
     "    local -a found\n"
     "    found=(${(f)\"$(${~words[1]} completion words -- \"${(@)words[2,CURRENT]}\" 2>/dev/null)\"})\n"
     "    found=(\"${(@)found/$'\\t'/:}\")\n"
     "    if (( $#found )); then _describe emberpod found; else _files; fi\n"
     "}\n"
     "if [[ $funcstack[1] == _emberpod ]]; then _emberpod \"$@\"; else compdef _emberpod emberpod; fi\n"},
    {"fish",
     "function __emberpod_complete\n"
     "    set -l words (commandline -opc)\n"
     "    set -l current (commandline -ct)\n"
     "    $words[1] completion words -- $words[2..] \"$current\" 2>/dev/null | string match -e ''\n"
     "    or __fish_complete_path \"$current\"\n"
     "end\n"
     "complete -c emberpod -f -a '(__emberpod_complete)'\n"},
};

static struct {
    const char *shell;
    struct words words;
} given;

static void offer(const char *typed, const char *word, const char *meaning)
{
    if (after_prefix(word, typed))
        printf("%s\t%s\n", word, meaning);
}

static void offer_sandboxes(struct arena *arena, const char *dir, const char *typed)
{
    struct api_client api;
    struct error err;
    cJSON *page = NULL, *sandbox;
    if (api_client_open(arena, dir, &api, &err) < 0)
        return;
    api.patience_ms = LOOKUP_PATIENCE_MS;
    if (api_call(&api, "GET", "/sandboxes", NULL, &page, &err) < 0)
        return;
    cJSON_ArrayForEach(sandbox, json_get(page, "sandboxes")) {
        /* A shell puts it on the command line as it is. */
        const char *id = json_get_text(sandbox, "sandbox_id", "");
        if (crypto_could_be_id(id))
            offer(typed, id, text_percent_encode(arena, json_get_text(sandbox, "status", "")));
    }
}

/* `words` follow the command's name. Offers nothing where a file or free text belongs. */
static void offer_arguments(const struct command *command, struct words words, const char *typed)
{
    struct invocation scratch = {0};
    const struct option *options = command_options(command, &scratch);
    const struct option *operand = options_next_operand(options), *awaited = NULL;
    const char *dir = NULL;
    bool is_free = false;
    for (size_t i = 0; i < words.count && !is_free; i++) {
        const char *word = words.items[i];
        if (awaited) {
            dir = streq(awaited->name, "--dir") ? word : dir;
            awaited = NULL;
        } else if (*word == '-') {
            awaited = options_find(options, slice_of(word));
            awaited = awaited && option_takes_value(awaited) ? awaited : NULL;
            is_free = streq(word, "--");
        } else if (operand) {
            is_free = operand->type == OPTION_REST;
            operand = strstr(operand->name, "...") ? operand : options_next_operand(operand + 1);
        }
    }
    const struct option *next = awaited ?: operand;
    if (!is_free && !awaited && *typed == '-') {
        for (; options->name; options++)
            offer(typed, options->name, options->help);
        offer(typed, "--help", "Show options and examples");
    } else if (!is_free && next && next->field && streq(next->field, "sandbox_id")) {
        offer_sandboxes(&scratch.arena, dir, typed);
    } else if (command == &command_completion && words.count == 0) {
        for (size_t i = 0; i < ARRAY_SIZE(scripts); i++)
            offer(typed, scripts[i].shell, "");
    }
    arena_clear(&scratch.arena);
}

/* The last word is the one being typed, and may be empty. */
static void complete(struct arena *arena, struct words words)
{
    const char *typed = words.count > 0 ? words.items[--words.count] : "", *group;
    const struct command *command = catalogue_find(&words, arena, &group);
    if (command)
        offer_arguments(command, words, typed);
    else if (words.count == 0)
        for (const struct catalogue_entry *entry = catalogue_entries(group, arena); entry->word;
             entry++)
            offer(typed, entry->word, entry->summary);
}

static int run(struct invocation *invocation, struct error *err)
{
    if (streq(given.shell, "words")) {
        complete(&invocation->arena, given.words);
        return 0;
    }
    for (size_t i = 0; given.words.count == 0 && i < ARRAY_SIZE(scripts); i++)
        if (strcasecmp(basename(given.shell), scripts[i].shell) == 0)
            return fputs(scripts[i].script, stdout) < 0;
    return error_text(err, -EINVAL, "give one of bash, zsh and fish");
}

const struct command command_completion = {
    .name = "completion",
    .summary = "Print a shell's script for completing these commands",
    .kind = COMMAND_TOOL,
    .options = OPTIONS({"SHELL", NULL, OPTION_TEXT, &given.shell, "bash, zsh or fish"},
                       {"[WORD]...", NULL, OPTION_REST, &given.words,
                        "For the scripts: with `words` as SHELL, the line so far"}),
    .examples = "  source <(emberpod completion bash)\n"
                "  source <(emberpod completion zsh)     # after compinit\n"
                "  emberpod completion fish | source\n",
    .run = run,
};

#include "../command.h"

const struct command pool_commands[] = {
    {
        .name = "pool list",
        .summary = "List your templates' warm pools",
        .examples = "  emberpod pool list\n"
                    "  emberpod admin pool list    # the operator's, which all share\n",
        .request = {"GET /templates", .list = "templates", .is_paged = true, .having = "pool_size",
                    .columns = "template=name size=pool_size ready=pool_ready problem=pool_error"},
    },
    {
        .name = "pool set",
        .summary = "Choose how many sandboxes of a template are kept warm",
        .options = OPTIONS(OPERAND("TEMPLATE", TEXT, "name", "One of your templates"),
                           OPERAND("SIZE", INT, "pool_size", "0 removes the pool")),
        .examples = "  emberpod pool set app 2\n",
        .request = {"PATCH /templates/{name}",
                    .says = "The pool of {name} has the size {pool_size}."},
    },
    {0},
};

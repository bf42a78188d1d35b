/* Runs a cell of code in a sandbox's default session, and shows its outputs as they come. */
#pragma once

#include "loan.h"

struct cell_runner {
    const struct loan *loan;
    const cJSON *fields;    /* more of the request, or NULL */
    bool wants_json;        /* then a cell is one line: its result */
    const char *figure_dir; /* or NULL */
    int figure_count;
};

/* Suspends. Gives 0, 1 if the code raised an error, or 124 if it timed out. Cancelling the task
 * interrupts the cell. */
MUST_CHECK int cell_run(struct cell_runner *runner, const char *code, struct error *err);

/* Whether a person who has typed these lines will want to type more before they run. */
bool cell_is_unfinished(const char *code);

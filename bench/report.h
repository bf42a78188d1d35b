/* The table on standard output, and the same as JSON. */
#pragma once

#include "row.h"

/* Says what is being measured, from the pool manager's `health`. */
void report_begin(const struct bench *bench, const cJSON *health);
/* Prints the row, and adds it to `results`. */
void report_row(const struct row *row, const struct figures *figures, cJSON *results);
void report_needs_root(const struct row *row, const char *reason);
MUST_CHECK int report_write(const cJSON *results, const char *path, struct error *err);

/* The call graph under a row of a report. */
#pragma once

#include "output/report/pen.h"
#include "output/report/rows.h"

/* Returns whether there was anything to write. */
bool graph_write(const struct rows *rows, const struct report_row *row, struct pen *pen);

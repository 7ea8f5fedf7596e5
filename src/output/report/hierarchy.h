/* A report's table with a level for each key. Its figures are of self, which alone adds up. */
#pragma once

#include "output/report/columns.h"

/* Writes what stands under a row of the last level. False once output has failed. */
typedef bool row_sequel(const struct rows *rows, const struct report_row *row, struct pen *pen);

void hierarchy_write(const struct columns *columns, row_sequel *write_sequel, struct pen *pen);

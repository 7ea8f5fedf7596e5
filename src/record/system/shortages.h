/* A recorder that runs out of descriptors or address space goes on, and tells of it at the end. */
#pragma once

#include "base/warnings.h"

/* Before any thread starts. */
void shortages_start_noting(void);
void shortages_report(struct warnings *warnings);

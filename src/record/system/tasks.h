/* Running processes and threads, from /proc. Any of them may end at any moment. */
#pragma once

#include "process/proc_maps.h"
#include "record/system/numbers.h"

/* Both append. */
void tasks_list_processes(id_list *pids);
void tasks_list_threads(int pid, id_list *tids);

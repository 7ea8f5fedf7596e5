/* The other ids of a running thread or process, from /proc. */
#pragma once

/* The process that a thread belongs to; zero if there is no such thread. */
int task_process(int tid);
/* The pid in the innermost pid namespace of the process; zero if that is this program's own. */
int task_inner_pid(int pid);

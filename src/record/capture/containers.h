/* Control groups and namespaces that are older than the recording. The kernel reports only new ones. */
#pragma once

#include "record/capture/stream.h"

/* A CGROUP record for each group, which gives a path to the id that samples carry. */
void containers_add_cgroups(struct stream *stream);
/* A NAMESPACES record for each thread. */
void containers_add_namespaces(struct stream *stream, int pid);

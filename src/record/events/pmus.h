/* The kernel's event sources, as /sys/bus/event_source/devices describes them. Like perf, this looks under
 * $SYSFS_PATH instead of /sys if that is set. */
#pragma once

#include "base/error.h"
#include "record/events/choice.h"
#include "record/system/machine.h"

/* Appends their names. */
void pmus_list(name_list *pmus);

/* Sets the choice's `pmu` and type. False if there is no such source. */
bool pmu_find(struct span pmu, struct event_choice *choice);

/* Appends the names of its events, and of the files that lie beside them. */
void pmu_list_aliases(const char *pmu, name_list *names);

/* Replaces `terms` with what an event's name stands for, such as "event=0x3c,umask=1". Either case of letters
 * will do. False if the source has no such event. */
bool pmu_find_alias(const char *pmu, struct span name, struct buffer *terms);

/* Puts `value` into the bits of the choice's configs that the format of its source gives the term. */
bool pmu_set_term(struct event_choice *choice, struct span term, uint64_t value, struct error *error);

/* Appends the processors that have this source, where they are of several kinds; otherwise none. */
void pmu_list_cpus(const char *pmu, id_list *cpus);

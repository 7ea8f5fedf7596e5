/* The numbers, lists and times that options take, in perf's notation. */
#pragma once

#include "base/arena.h"
#include "resolve/resolver.h"

/* A part of the recording's length, from 0 to 1. */
struct time_share {
    double first, last;
};

/* A whole decimal number from `least` to `most`. */
bool parse_number(const char *text, uint64_t least, uint64_t most, uint64_t *value);
/* From 0 to 100, with or without "%". */
bool parse_percent(const char *text, double *percent);
/* "7" or "0-3". */
bool parse_id_range(const char *text, struct id_range *range);
/* "START,STOP" in seconds, where either may be left out, or count from the start: "+0.5". */
bool parse_time_range(const char *text, struct time_range *range);
/* "10%-20%", or "10%/2" for the second tenth. */
bool parse_time_share(const char *text, struct time_share *share);

/* Takes the next item that is not empty off `*list`; null at its end. The copy lives in `strings`. */
const char *list_take(const char **list, const char *separators, struct arena *strings);
/* The same for names of events, in which a comma between slashes separates nothing: cpu/event=1,umask=2/. */
const char *list_take_event(const char **list, struct arena *strings);

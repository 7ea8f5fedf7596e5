/* What is kept of samples: stacks, and rows with thread, event, weight and time. profile/tally.h queries it.
 *
 * Recordings come one after another: begin, add, keep. While one is open, its stacks are the resolver's own,
 * and get most names only when asked for. Keeping it names them and merges them with those of earlier
 * recordings, after which its resolver may be closed. A store of one recording need not keep it: it can be
 * read at any time, also between samples. */
#pragma once

#include "store/names.h"
#include "store/rows.h"

/* What is told apart besides event, state, thread name and stack. Each costs memory. */
struct store_options {
    struct symbol_options names;
    bool by_thread; /* and so by host */
    bool by_cpu, by_cgroup, by_host, by_recording;
    bool by_address; /* otherwise a kept place is only its frames */
    bool with_times;
};

/* How the time of day is known, from worst to best. */
enum dating {
    DATE_UNKNOWN,
    DATE_OF_FILE, /* the file is taken to have been last written at its last sample */
    DATE_RECORDED,
};

/* Strings are null where they were not recorded. */
struct store_recording {
    const char *name;
    const char *hostname, *machine_name, *kernel_release, *command_line;
    struct resolver_summary summary; /* without `refused` */
    enum dating dating;
    uint64_t date_offset; /* a time plus this is in nanoseconds since 1970; it may wrap around */

    /* In the table of rows, if it was kept. */
    const uint32_t *events;
    uint32_t event_count;
    size_t first_timed_row;
};

struct store *store_create(const struct store_options *options, struct warnings *warnings);
/* Before the resolver of a recording that is still open is closed. */
void store_destroy(struct store *store);

void store_begin(struct store *store, const struct resolver *resolver);
void store_add(struct store *store, const struct resolved_sample *sample);
void store_keep(struct store *store);
/* For PULLED_RENEWAL, in a store without times: names what has been added, and calls resolver_renew(). The
 * recording must then be kept before the store is read. */
void store_renew(struct store *store, struct resolver *resolver);
/* Instead of keeping it: leaves no trace of the open recording. */
void store_drop(struct store *store);

/* The rest reads the recordings that were kept or, if there are none, the open one. */

const struct row_table *store_rows(const struct store *store);
uint32_t store_recording_count(const struct store *store);
struct store_recording store_recording(const struct store *store, uint32_t recording);
/* Null unless it is the open recording that is read. */
const struct resolver *store_resolver(const struct store *store);

struct names *store_names(const struct store *store);
/* Valid until the next call of this or of a function of the names. */
struct named_stack store_stack(const struct store *store, uint32_t stack);
/* What names_of_stack() makes of that. */
struct frame_numbers store_frames(const struct store *store, const struct event *event, uint32_t stack);

struct stack_quality {
    enum stack_end end;
    bool has_gap, is_stitched;
};

/* This needs no names. */
struct stack_quality store_stack_quality(const struct store *store, uint32_t stack);

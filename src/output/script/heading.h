/* The start of a sample's line, or of another record's: thread, time and event. */
#pragma once

#include "base/buffer.h"
#include "output/script/options.h"
#include "perfdata/recording.h"

enum {
    ADDRESS_WIDTH = 16,
};

/* Set the first two fields, and zero the rest. */
struct heading {
    const struct script_options *options;
    const struct recording *recording;

    const char *comm; /* of the previous line */
    struct buffer comm_text;
    bool has_origin;
    uint64_t origin; /* the time that is printed as zero */
    size_t events_seen, event_width;
};

void heading_deinit(struct heading *heading);

/* The fields up to the event's name. Equal `comm` pointers must stand for equal texts. */
void heading_append(struct heading *heading, unsigned fields, const char *comm, const struct sample *sample,
                    struct buffer *out);

/* What the doctor says about a finding or a binary, in either form of its report. */
#pragma once

#include "locate/trail.h"
#include "output/doctor.h"

struct remedy {
    const char *word; /* for programs */
    char *text;
};

/* The strings may hold untrusted paths. */
struct advice {
    const char *word; /* for programs */
    char *title;
    char *detail;                  /* may be null */
    ARRAY(struct remedy) remedies; /* any one will do */
    struct build_id wanted, found; /* of the file to supply, and of the one refused */
    const struct trail *trail;     /* where it looked; may be null */
};

void advice_init(struct advice *advice, const struct doctor_report *report, const struct finding *finding);
void advice_deinit(struct advice *advice);

/* On this host or in a sysroot. */
bool is_at_recorded_path(const struct binary *binary, const struct attempt *attempt);

/* The samples of which the finding's are a part. */
uint64_t finding_whole(const struct doctor_report *report, const struct finding *finding);

/* The word for its enum binary_state; "names-only" or "no-file" for code that is resolved without a file. */
const char *binary_use_state(const struct binary_use *use);

/* A diagnosis, for people and for programs. docs/doctor.md describes both forms. */
#pragma once

#include "base/buffer.h"
#include "profile/diagnosis.h"

struct doctor_report {
    const struct resolver *resolver;
    const struct diagnosis *diagnosis;
    const struct resolver_options *options; /* as the user gave them */
};

/* `is_styled` allows a terminal's bold type. */
void doctor_write_text(const struct doctor_report *report, bool is_styled, struct buffer *out);
void doctor_write_json(const struct doctor_report *report, struct buffer *out);

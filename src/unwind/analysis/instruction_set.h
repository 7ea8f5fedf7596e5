/* Whether an interrupted 32-bit ARM task was running ARM or Thumb code. No kernel samples that. */
#pragma once

#include "unwind/analysis/explorer.h"

struct readings {
    struct position likelier, other;
    enum confidence
        other_cap; /* the most that the other reading deserves; none if it is out of the question */
};

struct readings plausible_readings(const struct code *code, uint64_t address);

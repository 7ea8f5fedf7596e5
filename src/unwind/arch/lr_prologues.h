/* For the hooks of architectures with a link register, where the saving of that register marks a prologue. */
#pragma once

#include "unwind/analysis/hooks.h"

struct prologue_style {
    int32_t max_taken_before_lr; /* stack that a prologue takes before it saves lr; zero for any amount */
    /* Optional: whether an instruction marks a prologue although it does not save lr. */
    bool (*opens_frame)(const struct code *code, struct position at, const struct instruction *instruction);
    /* Optional: a quick test that passes all that marks a prologue, and spares decoding most of the rest. */
    bool (*may_mark)(const struct code *code, struct position at);
    /* Optional, where data lies among the code or instructions differ in size: whether one begins at `at`. */
    bool (*is_instruction)(const struct code *code, struct position at);
};

void find_starts_by_lr(struct start_finder *finder, bool may_be_in_prologue,
                       const struct prologue_style *style);
bool is_impossible_with_lr(const struct explorer *explorer, bool start_is_sure);

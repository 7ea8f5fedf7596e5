/* A last resort where a call pushes its return address: the record that the frame pointer points at. It
 * serves code whose frame is built by a callee or in another function, as a JIT compiler's own routines are.
 */
#pragma once

#include "unwind/walk/step.h"

/* The record is taken to be the frame's own only if nothing below it could be a return address, so no caller
 * is skipped. */
struct step follow_nearest_record(const struct walk *walk, size_t depth);

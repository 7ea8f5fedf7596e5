/* Finds the word that a mistyped one was meant to be. */
#pragma once

#include <stddef.h>

/* Zeroed but for `typed`, it has no answer yet. */
struct suggestion {
    const char *typed;
    const char *best; /* null while nothing is close */
    size_t distance;
};

void suggestion_consider(struct suggestion *suggestion, const char *candidate);

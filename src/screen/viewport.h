/* Which part of a list of lines is on the screen, and which line is chosen. A zeroed one is at the start. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct viewport {
    size_t chosen, top;
    size_t left;   /* columns that are passed over */
    size_t height; /* as last fitted */
};

/* False if the key is not one that moves. It may pass the end, until it is fitted. */
bool viewport_press(struct viewport *viewport, uint32_t key);
/* Keeps the chosen line among `count`, and in sight. */
void viewport_fit(struct viewport *viewport, size_t count, size_t height);

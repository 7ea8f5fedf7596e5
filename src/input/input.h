/* The bytes of a descriptor, read once from start to end, and decompressed if they are compressed, even
 * several times over. Whatever goes wrong is an early end; afterwards the input tells what it was. */
#pragma once

#include "base/error.h"
#include "base/span.h"

struct input;

/* Takes over `descriptor`, and waits for its first bytes. */
struct input *input_create(int descriptor);
void input_destroy(struct input *input);
/* For content that is known not to shrink thousands of times: an input that does then fails. */
void input_limit_expansion(struct input *input);

/* The next `size` bytes (up to 128 KB), or all that are left, not yet taken. Valid until the next call. */
struct span input_peek(struct input *input, size_t size);
/* Waits for at least one byte; zero only at the end. */
size_t input_read_some(struct input *input, uint8_t *bytes, size_t room);
/* Fewer than `size` only at the end. */
size_t input_read(struct input *input, uint8_t *bytes, size_t size);
/* False if a read would still have to wait after a moment. */
bool input_is_ready(const struct input *input);

bool input_is_compressed(const struct input *input);
/* False if the descriptor could not be read, or it expanded too far. `name` is for the message. */
bool input_check(const struct input *input, const char *name, struct error *error);
/* Why decompression stopped before the end, or null. */
const char *input_damage(const struct input *input);
/* Whether it has ended, with nothing wrong and no compressed stream cut short. */
bool input_is_done(const struct input *input);

/* A file that cannot be opened or mapped for lack of descriptors or address space is neither missing nor
 * damaged. Searches take those in their stride, and would give a poorer result without a word. */
#pragma once

/* errno has the cause. It may return, and the call that met the shortage then fails as usual. */
typedef void shortage_handler(const char *file);

/* Before any thread starts. Without a handler, a shortage counts as out_of_memory(). */
void shortage_handle_with(shortage_handler *handler);

/* After a call on `file` has failed. Keeps errno. */
void shortage_check(const char *file);

/* What the user can do about the shortage with that errno. */
const char *shortage_remedy(int cause);

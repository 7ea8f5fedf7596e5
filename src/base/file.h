/* Opening and reading files whose paths may come from a recording. Failures leave their cause in errno,
 * and go through shortage_check(). */
#pragma once

#include "base/buffer.h"

#include <sys/types.h>

/* A read-only descriptor, or -1. Never blocks, and never opens a FIFO or a device: those give EINVAL.
 *
 * With a `root`, `path` is resolved as if that folder were "/": neither ".." nor a symbolic link leads out
 * of it, and absolute links stay inside. With a null `root`, it is an ordinary path. */
int file_open_regular(const char *root, const char *path);

/* Where `path` leads under `root`, as a host path without links, or null. Free the result. */
char *path_resolve_in_root(const char *root, const char *path);

/* The open descriptor that a path such as /dev/stdout or /dev/fd/3 names, or -1. "-" gives `for_dash`. */
int file_inherited(const char *path, int for_dash);

/* For a program's start. Keeps its own files from taking the number of a standard descriptor that is closed.
 * That still fails when used, and is closed in the programs that it runs. */
void file_reserve_standard(void);

/* A file without a name in $TMPDIR, or else in /var/tmp or /tmp. -1, with errno set, on failure. */
int temporary_file_open(void);

/* Maps a whole file. The mapping outlives the descriptor. An empty file gives an empty span. */
bool file_map(int descriptor, const char *name, struct span *bytes);
void file_unmap(struct span bytes);

/* read(), which waits for a byte even on a descriptor that does not block, and outlasts signals. */
ssize_t file_read_some(int descriptor, void *bytes, size_t room);
/* Appends all that is left to read, also from /proc and pipes. More than `limit` bytes give EFBIG. */
bool file_read_all(int descriptor, size_t limit, struct buffer *contents);
/* file_open_regular(), then file_read_all(). */
bool file_read(const char *root, const char *path, size_t limit, struct buffer *contents);
bool file_write_all(int descriptor, struct span bytes);
/* Writes as much of `pending` as a pipe, socket or terminal takes without waiting, and removes that from it.
 * The descriptor may be one that blocks, and that other programs share. */
bool file_write_ready(int descriptor, struct buffer *pending);

/* What follows the last slash. Borrowed from `path`. */
const char *path_name(const char *path);
/* What precedes it, or "." if there is none. Free the result. */
char *path_folder(const char *path);
/* Without "." and "..", by its text alone: a build's folders may be gone. Free it. */
char *path_tidy(const char *path);
/* A new name in the same folder, for a file that will be renamed to `path`. Free the result. */
char *path_for_draft(const char *path);

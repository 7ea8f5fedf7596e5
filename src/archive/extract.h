/* Unpacks an untrusted tar file, compressed or not. Only folders and regular files are ever made, so no
 * member can lead a later one out of the folder. */
#pragma once

#include "base/error.h"
#include "base/span.h"

/* Whether a file that starts with these bytes is a tar file. */
bool starts_tar_file(struct span start);

/* Into the existing, empty `folder`. `name` is for messages. */
bool extract_tar_file(int descriptor, const char *name, const char *folder, struct error *error);

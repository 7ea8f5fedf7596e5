/* Unpacks an untrusted tar file, compressed or not. Only folders and regular files are ever made, so no
 * member can lead a later one out of the folder. */
#pragma once

#include "input/input.h"

/* Takes nothing from `input`. */
bool is_tar_file(struct input *input);

/* Into the existing, empty `folder`. `name` is for messages. */
bool extract_tar_file(struct input *input, const char *name, const char *folder, struct error *error);

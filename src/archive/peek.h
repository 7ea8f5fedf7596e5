/* Tells a tar file from a recording without consuming any of it, also on a pipe. */
#pragma once

#include <stdbool.h>

bool peek_is_tar_file(int descriptor);

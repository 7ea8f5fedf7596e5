/* `unspool record --ssh`, from the options to the exit status. Nothing else in this layer prints. */
#pragma once

#include "record/options.h"

/* `name` starts each message. */
int remote_record(const char *name, const struct record_options *options);

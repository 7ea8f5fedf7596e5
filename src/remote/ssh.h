/* The user's own ssh as a child process, with a shell at its other end. */
#pragma once

#include "base/error.h"
#include "record/agent/channel.h"

#include <sys/types.h>

/* A zeroed one is closed. */
struct ssh {
    const char *host;
    pid_t pid;
    struct channel link;
};

bool ssh_open(struct ssh *ssh, const char *host, struct error *error);
/* Gives it `patience` milliseconds to end by itself. */
void ssh_close(struct ssh *ssh, int patience);

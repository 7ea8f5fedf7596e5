/* Turns the shell at the other end of a link into the agent: finds the architecture, and sends a recorder. */
#pragma once

#include "record/system/signals.h"
#include "remote/ssh.h"

/* On success the link carries packets. It fails too if the user asks to stop. */
bool bootstrap(struct ssh *ssh, struct stop_request *stop, struct error *error);

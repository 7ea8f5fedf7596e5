/* `report --tui`: a recording in the browser, and from there its functions' listings. */
#pragma once

#include "cli/counting.h"
#include "screen/screen.h"

/* Reads as `counting` says, and returns when the user quits. Closes the screen. */
enum exit_status browsing_run(struct invocation *invocation, const struct counting *counting,
                              const struct report_options *options, struct screen *screen);

/* The board's end of `unspool record --ssh`. It runs the recorder as a child, in a session with the
 * command, and carries their input and outputs as the packets of channel.h. */
#pragma once

/* Records as `arguments` say, but as a stream to `output`. Returns the status to exit with. */
typedef int agent_recorder(char **arguments, const char *output);

/* Until the link ends. Returns the status to exit with. */
int agent_main(agent_recorder *record);

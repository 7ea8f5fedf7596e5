/* Turns the signals that failing files raise into messages, and leaves Ctrl-C to a pager or a recorder. */
#pragma once

/* A closed pipe and a file size limit then fail the write. A mapped file that shrinks ends the program with
 * its name and status 1. Child processes inherit none of this. */
void signals_install(void);

/* Ctrl-C is then for the pager alone. */
void signals_outlast_interrupts(void);
/* The first Ctrl-C is then for the recorder that feeds the input: the result follows as its stream ends. */
void signals_outlast_one_interrupt(void);

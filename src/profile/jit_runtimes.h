/* The runtimes that generate code: how each is recognised, and what makes it describe that code. */
#pragma once

#include <stdint.h>

struct jit_runtime {
    const char *word;       /* for programs */
    const char *code;       /* what to call its code */
    const char *files[4];   /* the names of its programs and libraries, without "lib" and a version */
    const char *for_names;  /* a remedy */
    const char *for_frames; /* a remedy; null if none is known */
};

/* From the name of a program, a library or a thread. Zero stands for any other runtime. */
uint8_t jit_runtime_named(const char *name);
const struct jit_runtime *jit_runtime_at(uint8_t number);

/* The bytes of one contiguous part of a function, and how each is to be read. */
#pragma once

#include "locate/binary.h"

enum region_kind {
    REGION_CODE,
    REGION_THUMB,
    REGION_DATA,
};

/* It lasts until the next. */
struct region {
    uint64_t address;
    enum region_kind kind;
};

struct machine_code {
    uint64_t offset;   /* of its first byte, in the binary */
    uint64_t address;  /* the same, as the binary's file has it, or as the process had generated code */
    struct span bytes; /* empty if they are not at hand */
    uint16_t machine;  /* EM_* */
    bool is_64_bit, is_big_endian;
    struct span attributes;       /* RISC-V's, which name the extensions that may be decoded */
    bool is_unrelocated;          /* the targets of its calls mean nothing */
    ARRAY(struct region) regions; /* in order; the first is at `address` */
};

/* Offsets in the binary. */
struct part_query {
    struct binary *binary;
    enum arch arch; /* of the recording */
    uint64_t start;
    uint64_t last_sampled;
    bool is_plt_entry;
};

/* Null, or why the bytes are not at hand, in words that follow "no instructions: ". */
const char *machine_code_init(struct machine_code *code, const struct part_query *query);
void machine_code_deinit(struct machine_code *code);

/* From places and stacks to named frames. Each distinct place is looked up once, when first asked for, and
 * each distinct frame gets a number, by which output formats keep its text. */
#pragma once

#include "resolve/resolver.h"
#include "store/named_binaries.h"
#include "symbol/symbolizer.h"

enum code_origin {
    ORIGIN_PROGRAM,
    ORIGIN_LIBRARY,
    ORIGIN_KERNEL,
    ORIGIN_JIT,
    ORIGIN_NONE, /* markers, such as [gap], [truncated], [blocked] and [unknown] */
};

/* Strings are untrusted bytes. They live as long as the names, and equal ones are the same pointer. */
struct named_frame {
    const char *function;              /* "[libfoo.so+0x1a20]" where it has no name */
    const char *linkage_name;          /* `function` where there is no other */
    const char *file;                  /* null if unknown, or if lines were not asked for */
    const struct named_binary *binary; /* null for ORIGIN_NONE */
    struct definition definition;      /* if asked for */
    uint32_t line;
    uint8_t origin; /* enum code_origin */
    bool has_name;
    bool is_inlined;
    bool is_inferred; /* added by stitching */
};

struct frame_numbers {
    const uint32_t *items;
    size_t count;
};

/* Frames by their numbers. */
struct frame_list {
    ARRAY(const struct named_frame *) list;
};

struct named_place {
    struct frame_numbers frames; /* at least one; innermost first, and all but the last were inlined */
    uint64_t offset;             /* of the instruction to blame */
    uint64_t address;            /* the same as the binary's file has it; else `offset` */
    uint64_t function_offset;    /* where the last frame's function starts, if it has a name */
    uint32_t number;             /* 0, 1, 2... in the order in which they were named */
    bool is_interrupt_entry;
    const struct fold *fold;
};

struct named_stack {
    const struct named_place *const *places; /* innermost first */
    uint32_t depth;
    enum stack_end end;
};

struct names;

/* `resolver` may be null. */
struct names *names_create(const struct resolver *resolver, const struct symbol_options *options,
                           struct warnings *warnings);
void names_destroy(struct names *names);

/* Goes on with another recording, or with none. Frames and binaries stay, but named places do not. */
void names_switch(struct names *names, const struct resolver *resolver);
/* The same for places that come from no resolver. */
void names_switch_to(struct names *names, const struct stacks *stacks, struct binary_set *binaries);

/* Names the new places in files, of which the rest of a recording has nothing to tell. Workers can unwind
 * meanwhile, but have nothing to do at its end. */
void names_work_ahead(struct names *names);
/* Calls resolver_renew(), and goes on likewise. A binary that stays is the same named one as before. */
void names_renew(struct names *names, struct resolver *resolver);

const struct named_frame *names_frame(const struct names *names, uint32_t frame);
const struct named_place *names_of_place(struct names *names, uint32_t place);

/* One for each of the stack's places, valid until the next call. Some are not what names_of_place() gives: a
 * caller tells which of several folded functions it called, and the entry above an interrupt follows no call.
 */
const struct named_place *const *names_of_places(struct names *names, struct stack stack);

uint32_t names_frame_count(const struct names *names);
/* Adds those that `frames` does not have yet. */
void names_list_frames(const struct names *names, struct frame_list *frames);

/* The frame that stands above a stack that is not whole: [truncated], [incomplete] or [unseen]. False if
 * there is none, as for every stack of an event that was recorded without call graphs. */
bool names_end_marker(struct names *names, const struct event *event, enum stack_end end, uint32_t *frame);

/* [unknown], which stands for a stack without any frame. */
uint32_t names_unknown_frame(struct names *names);

/* Root first, with the end marker; never empty. Valid until the next call. */
struct frame_numbers names_of_stack(struct names *names, const struct event *event, struct named_stack stack);
/* The same from places, and quicker than by way of names_of_places(). */
struct frame_numbers names_of_open_stack(struct names *names, const struct event *event, struct stack stack);

/* The ".so" in the name of a shared library, also before a version or " (deleted)"; else null. */
const char *library_suffix(const char *name);

/* "[unknown]" for null. */
static inline const char *binary_short_name(const struct named_binary *binary)
{
    return binary ? binary->short_name : "[unknown]";
}

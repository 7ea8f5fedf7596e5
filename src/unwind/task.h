/* A thread at the moment of a sample, as the unwinder's user describes it. */
#pragma once

#include "base/cursor.h"
#include "unwind/architecture.h"
#include "unwind/module.h"

struct code_place {
    struct module *module;
    uint64_t offset;
};

/* Which module is at which address. */
struct code_map {
    /* False unless executable memory is mapped there. */
    bool (*find)(const void *context, uint64_t address, struct code_place *place);
    const void *context;
    uint64_t version; /* maps of one version give the same answers, except in generated code */
    /* Required where find() gives a generated module, whose place it need not have worked out. An address
     * there holds different code at different times, and each version of each function has offsets of its
     * own. */
    void (*find_generated)(const void *context, uint64_t address, struct code_place *place);
    uint64_t
        end; /* of the highest mapping. Required where pointers are signed: it shows how wide they are. */
};

/* As the kernel samples them: a u64 for each bit of `mask`, which follows its <asm/perf_regs.h>. */
struct sampled_registers {
    uint64_t mask;
    struct span values;
    bool swap; /* they are not in the host's byte order */
};

struct task {
    const struct architecture *architecture;
    struct code_map map;
    struct sampled_registers registers;
    uint64_t pc;
    bool is_in_kernel;            /* and the registers are those with which it entered */
    bool has_faulted;             /* so a pc without code may be where a call through a bad pointer went */
    bool is_at_uprobe;            /* under a kernel that may then add the caller to a chain */
    bool omits_generated_records; /* its JIT compiler is known to keep no frame pointer */
};

/* Reads a stopped task's memory. False unless all `size` bytes are there. */
struct memory_reader {
    bool (*read)(const void *context, uint64_t address, void *bytes, size_t size);
    const void *context;
};

/* A copy of the top of a task's stack. */
struct snapshot {
    uint64_t sp; /* the address of the first byte */
    struct span bytes;
    bool is_full;                       /* it ends for lack of room, not because no more could be read */
    struct cursor chain;                /* the kernel's, as for unwind_chain(), if the sample has one too */
    const struct memory_reader *beyond; /* for what `bytes` does not hold; may be null */
};

/* By DWARF number. False if it was not sampled. */
bool task_register(const struct task *task, unsigned number, uint64_t *value);

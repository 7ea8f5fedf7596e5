/* libunspool: from registers and stack bytes, a frame-pointer chain or a perf recording, to true call stacks.
 *
 * Threads. A session, with its processes and recordings, is for one thread at a time; that may be a different
 * one from call to call. Sessions share nothing, so give each thread its own. No function is safe in a signal
 * handler, and a thread must not be cancelled inside one.
 *
 * The program is left alone. The library never prints, exits, forks, starts a thread, uses the network or
 * touches a signal. It maps the files that it reads, so one that is truncated meanwhile raises SIGBUS.
 *
 * Errors. After UNSPOOL_NO_MEMORY a session is spent: each later call on it, or on its processes and
 * recordings, returns the same. What it has handed out stays valid, and unspool_destroy() still releases all
 * its memory, descriptors, mappings and temporary files. Other sessions go on. After any other error the
 * session works as before. UNSPOOL_SOURCE_LINES has one exception to this.
 *
 * Growth. A structure that you fill in begins with its size: zero it, and set `size` to its sizeof. Later
 * releases add members at its end, for which zero means what happens today. An older library refuses members
 * and flags that it does not know, unless they are zero. Structures that the library hands out may grow too,
 * but for struct unspool_frame; and enumerations may gain values.
 *
 * Pointers must not be null unless it says so. Strings from files and recordings are untrusted bytes. */
#ifndef UNSPOOL_UNSPOOL_H
#define UNSPOOL_UNSPOOL_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Errors are negative, and unspool_error() then tells more. */
enum unspool_status {
    UNSPOOL_OK = 0,
    UNSPOOL_DONE = 1, /* a recording has no more samples */
    UNSPOOL_NO_MEMORY = -1,
    UNSPOOL_BAD_ARGUMENT = -2,
    UNSPOOL_BAD_INPUT = -3 /* a file or folder that you named cannot be read, or is damaged */
};

/* Sessions ********************************************************************************************/

/* Holds the files that have been read, and all that was learnt from them, for any number of processes. */
struct unspool;

enum unspool_option_flags {
    /* unspool_name() also gives files, lines and inlined functions. It then reads DWARF through libdw, which
     * in elfutils 0.188 can crash or leak if one of its own allocations fails. */
    UNSPOOL_SOURCE_LINES = 1
};

struct unspool_options {
    size_t size;
    uint32_t flags;      /* of enum unspool_option_flags */
    uint32_t max_frames; /* in a stack; zero for 8,192 */
    /* Each list ends in a null pointer. Any of these may be null. */
    const char *const *sysroots;   /* copies of the target's root folder, if it is not this machine */
    const char *const *debug_dirs; /* folders with binaries and debug files, in any layout */
    const char *kallsyms;          /* the kernel's symbols, for a recording that lacks them */
};

/* Copies `options`, which may be null, and touches no file. On an error `*session` is null. Any thread. */
enum unspool_status unspool_create(const struct unspool_options *options, struct unspool **session);

/* Also ends its processes and recordings, and all that it has handed out. Accepts null. */
void unspool_destroy(struct unspool *session);

/* The cause of its latest error, as one line; "" before the first. Valid until the session's next call.
 * Accepts the null that a failed unspool_create() leaves. */
const char *unspool_error(const struct unspool *session);

/* Sets `*lines` to what a user should have heard so far, such as that a file is of another build, and returns
 * their number. They are sorted and distinct, and valid until the session's next call. */
size_t unspool_warnings(struct unspool *session, const char *const **lines);

/* Stacks **********************************************************************************************/

/* A file, or other code that is mapped. One stands for the same file in all processes of a session, and lasts
 * as long as the session. A recording has its own, which last until it is closed. */
struct unspool_module {
    const char *path;     /* as the process mapped it; or "//anon", "[vdso]", "[kernel.kallsyms]"... */
    const char *build_id; /* in hexadecimal; null if none is known */
};

enum unspool_frame_flags {
    UNSPOOL_FRAME_CALLING = 1, /* `address` is a return address, so the call lies just before it */
    UNSPOOL_FRAME_KERNEL = 2,
    UNSPOOL_FRAME_GAP = 4,     /* no frame: it stands for callers that are missing, and cannot be known */
    UNSPOOL_FRAME_INFERRED = 8 /* taken from other samples, by UNSPOOL_STITCH */
};

/* A copy is as good as the original, for as long as its module lasts. */
struct unspool_frame {
    uint64_t address; /* in the process, without a Thumb bit or a signature */
    uint64_t offset;  /* in the module's file, if it has one. With the module, it identifies the code. */
    uint64_t sp;      /* zero unless it was found from stack bytes */
    const struct unspool_module *module; /* null in a gap, and where nothing is mapped */
    const char *source; /* what found it: "sample", "cfi", "analysis", "chain", "signal"... Lasts for ever. */
    uint32_t flags;     /* of enum unspool_frame_flags */
    uint32_t reserved;
};

/* Why a stack has no more frames, or could not be checked. */
enum unspool_end {
    UNSPOOL_END_ROOT = 1,         /* it reached the code that starts its thread: complete, but for any gaps */
    UNSPOOL_END_TRUNCATED = 2,    /* more stack bytes were needed */
    UNSPOOL_END_FILE_MISSING = 3, /* without the file, a chain's entries in it are passed on unchecked */
    UNSPOOL_END_FILE_MISMATCH = 4, /* the same, where only another build was found */
    UNSPOOL_END_NO_RULE = 5,       /* nothing tells the caller, or it takes a register that is not given */
    UNSPOOL_END_BAD_MEMORY = 6,    /* a read failed, or led to no code */
    UNSPOOL_END_BROKEN_CHAIN = 7,  /* code without frame pointers ended the chain */
    UNSPOOL_END_DEPTH_LIMIT = 8,   /* `max_frames`, or the recorder's own limit */
    UNSPOOL_END_NOT_RECORDED = 9,  /* there were neither stack bytes nor a chain */
    UNSPOOL_END_STACK_SWITCH = 10  /* the callers are on another stack */
};

struct unspool_stack {
    const struct unspool_frame *frames; /* innermost first */
    size_t count;
    const struct unspool_module *blamed; /* the one that kept it from being whole; may be null */
    enum unspool_end end;
};

/* A few words, which last for ever. Any thread. */
const char *unspool_end_text(enum unspool_end end);

/* Unwinding *******************************************************************************************/

/* Which code a process has at which address. */
struct unspool_process;

/* `arch` is "x86_64", "i386", "aarch64", "arm" or "riscv64", or null for the one that the library was built
 * for. `pid` is zero unless the process runs on this machine; it leads to its container's files and to its
 * perf map. It begins without mappings. On an error `*process` is null. */
enum unspool_status unspool_process_create(struct unspool *session, const char *arch, int32_t pid,
                                           struct unspool_process **process);

/* Its modules stay with the session, and so do their caches. Accepts null. */
void unspool_process_destroy(struct unspool_process *process);

/* Executable memory. Give the build-id or the inode if you can: a file that has another is then refused, and
 * two files that had one path are told apart. */
struct unspool_mapping {
    size_t size;
    const char *path;        /* absolute, or such as "[vdso]"; null for memory without a file */
    const uint8_t *build_id; /* may be null */
    size_t build_id_size;
    uint64_t start, end;
    uint64_t offset; /* in the file, of the byte at `start` */
    uint64_t inode;  /* zero if unknown */
};

/* Replaces whatever it overlaps, as mmap() does. Copies `mapping`. The file is sought when a stack first
 * needs it: one that is missing is no error, but ends those stacks. */
enum unspool_status unspool_process_map(struct unspool_process *process,
                                        const struct unspool_mapping *mapping);

/* Forgets the code from `start` up to `end`, as munmap() does. */
enum unspool_status unspool_process_unmap(struct unspool_process *process, uint64_t start, uint64_t end);

/* Replaces all its mappings with those in `path`, a copy of /proc/PID/maps; or if `path` is null, with those
 * that its `pid` has now. After an error it keeps what it had. */
enum unspool_status unspool_process_read_maps(struct unspool_process *process, const char *path);

enum unspool_snapshot_flags {
    UNSPOOL_IN_KERNEL = 1,  /* the thread is in the kernel, and had these registers when it entered */
    UNSPOOL_STACK_ENDS = 2, /* `stack` ends because no more could be read, and not for lack of room */
    /* It stopped at a fault: if no code is at the pc, a call through a bad pointer is sought. */
    UNSPOOL_FAULTED = 4
};

/* A thread at one moment. Give `stack`, `read_memory` or `chain`, or any of them together. */
struct unspool_snapshot {
    size_t size;

    /* A value for each bit that is set in `register_mask`, lowest first. Bits are the numbers of the
     * architecture's <asm/perf_regs.h>, so this is what PERF_SAMPLE_REGS_USER gives. Any subset will do that
     * has the pc, and for `stack` and `read_memory` also sp. Most frames need no more than those, the frame
     * pointer and the link register. With a `chain`, even the pc may be left out. */
    const uint64_t *registers;
    uint64_t register_mask;

    /* The bytes from sp upward. */
    const void *stack;
    size_t stack_size;

    /* Asked for what `stack` does not hold, a word at a time; never for code. Returns zero if it has read all
     * `size` bytes. It must return, and must not use this session. */
    int (*read_memory)(void *context, uint64_t address, void *bytes, size_t size);
    void *context;

    /* The pc, then the return addresses that were found by following frame pointers: what bpf_get_stack()
     * gives for user space, or what follows PERF_CONTEXT_USER in a sample. Zeroes at its end do not count.
     * Alone, it is checked: false entries are dropped, and skipped callers are restored or marked as gaps.
     * With stack bytes, it continues the stack where those run out. */
    const uint64_t *chain;
    size_t chain_length;

    uint64_t flags; /* of enum unspool_snapshot_flags */
};

/* Finds the stack, and keeps nothing of `snapshot`. One that falls short is no error: see its `end`. `*stack`
 * is valid until the session next unwinds or reads a sample, and null on an error. Reads no symbol's name.
 * Allocates only on meeting code for the first time, or a stack that is deeper than any before. */
enum unspool_status unspool_unwind(struct unspool_process *process, const struct unspool_snapshot *snapshot,
                                   const struct unspool_stack **stack);

/* Makes a frame of an address that you found yourself, for unspool_name(). Checks nothing. `flags` is
 * UNSPOOL_FRAME_CALLING for a return address, and else zero. */
enum unspool_status unspool_locate(struct unspool_process *process, uint64_t address, uint32_t flags,
                                   struct unspool_frame *frame);

/* Recordings ******************************************************************************************/

struct unspool_recording;

enum unspool_recording_flags {
    UNSPOOL_STITCH = 1 /* completes truncated stacks from other samples, for which it reads all twice */
};

/* `path` is a perf.data file or folder in any form, an archive of unspool's, or "-" for standard input. An
 * archive is unpacked under $TMPDIR until it is closed. On an error `*recording` is null. */
enum unspool_status unspool_recording_open(struct unspool *session, const char *path, uint32_t flags,
                                           struct unspool_recording **recording);

/* At any point. Ends its modules and their names. Accepts null. */
void unspool_recording_close(struct unspool_recording *recording);

struct unspool_sample {
    const struct unspool_stack *stack; /* the kernel's frames, then the thread's own */
    const char *event;                 /* such as "cycles:u". Never add up periods of different events. */
    const char *comm;                  /* the thread's name */
    uint64_t time;                     /* in nanoseconds; zero if it was not recorded */
    uint64_t period;                   /* how many events it stands for */
    int32_t pid, tid, cpu;             /* each is -1 if it was not recorded */
};

/* The next sample in time order; on a pipe it waits for one. `*sample` and all that it points to, but for
 * modules, are valid until the session next unwinds or reads a sample, or the recording is closed. Unless it
 * returns UNSPOOL_OK, `*sample` is null, and it will return the same again. A recording that is cut short
 * gives the samples that are whole, and a warning. */
enum unspool_status unspool_recording_next(struct unspool_recording *recording,
                                           const struct unspool_sample **sample);

/* Names ***********************************************************************************************/

/* It lasts as long as its frame's module, and else as the session. So do its strings, and among the modules
 * of one recording, or of all processes, equal strings are the same pointer. */
struct unspool_symbol {
    const char *function;     /* demangled; null if unknown */
    const char *linkage_name; /* as the file has it; null if unknown */
    const char *file;         /* null if unknown, and without UNSPOOL_SOURCE_LINES */
    uint32_t line;
    const struct unspool_symbol *inlined_into; /* null for the function that really has the frame */
};

/* Sets `symbols[i]` for each of `count` frames, and never to null. They are all of one recording, or all of
 * the session's processes; several are taken for a stack, innermost first. Name a whole stack if you have
 * one: a caller can tell which of the functions that a linker has merged it called. Symbols are read on first
 * need, and each answer is cached. */
enum unspool_status unspool_name(struct unspool *session, const struct unspool_frame *frames, size_t count,
                                 const struct unspool_symbol **symbols);

#ifdef __cplusplus
}
#endif

#endif

/* library_bench libunspool|libdw|libunwind RECORDING
 *
 * Takes the snapshots of a recording of one x86-64 process of this machine into memory, and unwinds them with
 * one library. Prints each stack, folded. Then the number of frames, and the processor seconds of three kinds
 * of pass: the first, with its set-up; a later one; and one that reads the snapshots from main memory. The
 * first two read them from a buffer that has just been filled, as a sampler does. */
#include "contender.h"

#include "base/file.h"
#include "perfdata/reader.h"

#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <time.h>

enum {
    MAX_SNAPSHOTS = 20000,
    MAX_STACK_SIZE = 8192,
    RING_SNAPSHOTS = 64, /* as in perf's default ring of 512 KB */
};

static struct process process;
static ARRAY(struct snapshot) snapshots;
static struct trace trace;
static struct error error;

static void check(bool has_worked)
{
    if (!has_worked) {
        fprintf(stderr, "library_bench: %s\n", error.message);
        exit(1);
    }
}

/* The peers need it as a file. */
static char *save_vdso(size_t size)
{
    const int descriptor = memfd_create("vdso", 0);
    check(file_write_all(descriptor, (struct span){(const uint8_t *)getauxval(AT_SYSINFO_EHDR), size}) ||
          fail_errno(&error, "cannot save the vDSO"));
    return format_string("/proc/self/fd/%d", descriptor);
}

static void add_code(const struct mmap_record *mmap)
{
    const bool is_vdso = strcmp(mmap->path, "[vdso]") == 0 && getauxval(AT_SYSINFO_EHDR);
    if (!mmap->is_executable || mmap->pid < 0 || (!is_vdso && (mmap->path[0] != '/' || mmap->path[1] == '/')))
        return;
    struct code code = {.recorded_path = copy_string(mmap->path),
                        .start = mmap->start,
                        .end = mmap->end,
                        .offset = mmap->offset};
    code.path = is_vdso ? save_vdso(mmap->end - mmap->start) : code.recorded_path;
    struct span bytes;
    check(file_map(file_open_regular(NULL, code.path), code.path, &bytes) ||
          fail_errno(&error, "%s", code.path));
    code.image = elf_image_create(code.path, bytes, NULL, &error);
    uint64_t address = 0;
    check(code.image && (elf_offset_to_address(code.image, code.offset, &address) ||
                         fail(&error, "%s has changed", code.path)));
    code.bias = code.start - address;
    array_push(&process.code, code);
}

static void add_snapshot(const struct sample *sample)
{
    const struct span stack = sample->user_stack;
    if (sample->event->user_register_mask != REGISTER_MASK || !stack.size || stack.size > MAX_STACK_SIZE)
        return;
    struct snapshot snapshot = {.stack = {copy_bytes(stack.data, stack.size), stack.size},
                                .is_full = stack.size == sample->user_stack_room};
    memcpy(snapshot.registers, sample->user_registers.data, sizeof snapshot.registers);
    array_push(&snapshots, snapshot);
}

static void read_recording(const char *path)
{
    struct reader *reader = reader_open(&(struct reader_options){.path = path, .name = path}, &error);
    check(reader != NULL);
    struct record record;
    struct sample sample;
    struct mmap_record mmap;
    while (snapshots.count < MAX_SNAPSHOTS && reader_next(reader, &record, &sample, &error) == READ_RECORD) {
        if (record.type == PERF_RECORD_SAMPLE)
            add_snapshot(&sample);
        else if (record.type == PERF_RECORD_MMAP2 && mmap_record_decode(&record, &mmap))
            add_code(&mmap);
    }
    reader_close(reader);
    check(snapshots.count || fail(&error, "%s has no snapshots of x86-64", path));
}

static double processor_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Only the unwinding is timed. */
static double time_pass(const struct contender *contender, bool uses_ring)
{
    static struct snapshot ring[RING_SNAPSHOTS];
    static uint8_t stacks[RING_SNAPSHOTS][MAX_STACK_SIZE + 192]; /* records are not a power of two apart */
    double seconds = 0;
    for (size_t first = 0; first < snapshots.count; first += RING_SNAPSHOTS) {
        const size_t count = MIN(RING_SNAPSHOTS, snapshots.count - first);
        const struct snapshot *batch = &snapshots.items[first];
        for (size_t i = 0; uses_ring && i < count; i++) {
            ring[i] = batch[i];
            ring[i].stack.data = memcpy(stacks[i], batch[i].stack.data, batch[i].stack.size);
        }
        batch = uses_ring ? ring : batch;
        const double start = processor_seconds();
        for (size_t i = 0; i < count; i++) {
            trace.count = 0;
            contender->unwind(&batch[i], &trace);
        }
        seconds += processor_seconds() - start;
    }
    return seconds;
}

/* Returns the number of frames. */
static size_t print_stacks(const struct contender *contender)
{
    size_t frames = 0;
    array_for_each (snapshot, &snapshots) {
        trace.count = 0;
        contender->unwind(snapshot, &trace);
        frames += trace.count;
        printf("thread");
        for (size_t i = trace.count; i--;) {
            putchar(';');
            print_name(trace.addresses[i], trace.is_calling[i]);
        }
        printf(" 1\n");
    }
    return frames;
}

int main(int argc, char **argv)
{
    static const struct contender *const contenders[] = {&with_unspool, &with_libdw, &with_libunwind};
    const struct contender *contender = NULL;
    for (size_t i = 0; argc == 3 && i < COUNT_OF(contenders); i++)
        if (strcmp(argv[1], contenders[i]->name) == 0)
            contender = contenders[i];
    if (!contender) {
        fprintf(stderr, "usage: library_bench libunspool|libdw|libunwind RECORDING\n");
        return 2;
    }
    read_recording(argv[2]);

    const double start = processor_seconds();
    contender->set_up(&process);
    const double set_up = processor_seconds() - start;
    const double first = set_up + time_pass(contender, true);
    const double later = time_pass(contender, true);
    const double from_memory = time_pass(contender, false);

    if (contender != &with_unspool)
        with_unspool.set_up(&process);
    printf("%zu %f %f %f\n", print_stacks(contender), first, later, from_memory);
    return 0;
}

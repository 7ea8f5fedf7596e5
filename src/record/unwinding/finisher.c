#include "record/unwinding/finisher.h"

#include "base/clock.h"
#include "perfdata/embedded.h"
#include "process/finished/records.h"
#include "process/task_table.h"
#include "record/unwinding/keeping.h"
#include "record/unwinding/mapped_files.h"
#include "record/unwinding/stack_pages.h"

/* Binaries and what is known of their code are never forgotten one by one. When the tasks are crowded, or
 * past any of these bounds, all is, and only the living processes' mappings are carried over. */
enum {
    MAX_SITES = 40000,
    MAX_OPEN_FILES = 512,
    MAX_NAMINGS = 32768,
    MAX_AGE = 600, /* in seconds: an open file keeps its space and its file system in use */
};

enum {
    SITES_PER_LOOK = 32, /* at the pages that working them out has brought in */
};

struct finisher {
    enum arch kernel_arch;
    struct mapped_files *files;

    struct binary_set *binaries;
    struct task_table *tasks;
    struct sample_unwinder *unwinder;
    size_t namings, next_look;
    uint64_t expiry;

    struct snapshot_budget budget;
    struct stack_pages stack_pages;
    struct chain_writer writer;
    struct finisher_totals totals;
    bool is_behind;
};

static uint64_t seconds(void)
{
    return clock_nanoseconds(CLOCK_MONOTONIC) / 1000000000;
}

static void forget(struct finisher *self)
{
    sample_unwinder_destroy(self->unwinder);
    task_table_destroy(self->tasks);
    binary_set_destroy(self->binaries);
}

static void renew(struct finisher *self)
{
    struct binary_set *binaries = mapped_files_start_set(self->files);
    binary_set_describe_target(binaries, &(struct target){.arch = self->kernel_arch});
    struct task_table *tasks =
        self->tasks ? task_table_copy(self->tasks, binaries) : task_table_create(binaries);
    forget(self);
    self->binaries = binaries;
    self->tasks = tasks;
    self->unwinder = sample_unwinder_create();
    self->namings = self->next_look = 0;
    self->expiry = seconds() + MAX_AGE;
}

struct finisher *finisher_create(enum arch kernel_arch, uint64_t kept_rate)
{
    struct finisher *self = allocate(1, sizeof *self);
    self->kernel_arch = kernel_arch;
    self->files = mapped_files_create();
    self->budget = snapshot_budget_of(kept_rate);
    renew(self);
    return self;
}

void finisher_destroy(struct finisher *finisher)
{
    if (!finisher)
        return;
    forget(finisher);
    mapped_files_destroy(finisher->files);
    buffer_deinit(&finisher->writer.record);
    free(finisher);
}

void finisher_note(struct finisher *finisher, const struct record *record)
{
    if (record->type == RECORD_HEADER_EVENT_TYPE) {
        const struct embedded embedded = embedded_decode(span_from(record->bytes, RECORD_HEADER_SIZE), false);
        if (embedded.kind == EMBEDDED_KIND_VDSO)
            mapped_files_add_vdso(finisher->files, embedded.bytes);
    } else if (record->type != RECORD_KSYMBOL) { /* the kernel's frames are taken as they are */
        task_table_apply(finisher->tasks, record);
    }
    finisher->namings += record->type == PERF_RECORD_COMM;
}

void finisher_start_round(struct finisher *finisher, bool is_behind)
{
    finisher->is_behind = is_behind;
    mapped_files_start_round(finisher->files);
    if (task_table_is_crowded(finisher->tasks) || finisher->namings > MAX_NAMINGS ||
        seconds() > finisher->expiry)
        renew(finisher);
}

static void limit_memory(struct finisher *self)
{
    const size_t sites = sample_unwinder_site_count(self->unwinder);
    if (sites > MAX_SITES || mapped_files_open_count(self->files) > MAX_OPEN_FILES) {
        renew(self);
    } else if (sites >= self->next_look) {
        mapped_files_limit_pages(self->files);
        self->next_look = sites + SITES_PER_LOOK;
    }
}

/* False if it must be done again, with files that are opened anew. */
static bool unwind(struct finisher *self, const struct sample *sample, struct unwound *unwound,
                   struct kept_snapshot *kept)
{
    struct task_view task;
    task_table_view(self->tasks, sample, &task);
    const struct unwind_request request = {.sample = sample,
                                           .kernel_arch = self->kernel_arch,
                                           .user_space = task.user_space,
                                           .kernel_space = task.kernel_space,
                                           .kernel = task.kernel};
    const size_t sites = sample_unwinder_site_count(self->unwinder);
    mapped_files_begin_sample(self->files, sample, task.user_space);
    unwind_sample(self->unwinder, &request, unwound);
    *kept = choose_kept_snapshot(&self->budget, sample, self->is_behind, unwound);
    return mapped_files_end_sample(self->files, unwound, sample_unwinder_site_count(self->unwinder) > sites);
}

struct buffer *finisher_finish(struct finisher *finisher, struct span record, const struct sample *sample,
                               const struct sample_layout *layout)
{
    limit_memory(finisher);
    struct unwound unwound;
    struct kept_snapshot kept;
    if (!unwind(finisher, sample, &unwound, &kept)) {
        renew(finisher);
        if (!unwind(finisher, sample, &unwound, &kept))
            return NULL;
    }
    if (unwound.end == END_UNTOUCHED_PAGE)
        stack_pages_touch(&finisher->stack_pages, sample, &unwound);
    finisher->totals.kept += kept.abi != REGISTER_ABI_NONE;
    finisher->totals.unkept += unwound.lacks_snapshot;
    return chain_writer_finish_sample(&finisher->writer, record, sample, layout, &unwound, &kept)
               ? &finisher->writer.record
               : NULL;
}

struct finisher_totals finisher_totals(const struct finisher *finisher)
{
    return finisher ? finisher->totals : (struct finisher_totals){0};
}

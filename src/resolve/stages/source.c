#include "resolve/stages/source.h"

#include "archive/unpacked.h"
#include "perfdata/embedded.h"
#include "perfdata/reader.h"
#include "perfdata/waits.h"
#include "resolve/arch_guess.h"
#include "resolve/survey.h"

enum {
    RECORDS_PER_PROGRESS = 1024,
};

struct source {
    struct stage stage;
    const struct resolver_options *options;
    struct resolver_summary *summary;
    struct warnings *warnings;
    struct unpacked *unpacked;
    struct binary_set *binaries;
    struct reader *reader;
    const struct recording *recording;
    struct task_table *tasks;

    bool is_target_described, is_rewound, gives_thread_changes;
    bool gives_renewals, is_renewal_due;
    bool has_start, is_settled; /* the second: samples have nothing more to tell */
    struct arch_guess arch_guess;
    enum arch arch; /* as last stated or guessed; the summary gets it after a barrier */
    size_t builds_noted;
    size_t records_until_progress;

    struct record record;
    struct sample sample;
    struct task_view task;
    bool is_at_barrier; /* the record has been read, but not taken in */
};

static enum arch stated_arch(const struct source *self)
{
    return self->options->arch ? self->options->arch : self->recording->arch;
}

static void describe_target(struct source *self, enum arch arch)
{
    const struct recording *recording = self->recording;
    const char *path = self->unpacked->input;
    const struct target target = {
        .arch = arch,
        .hostname = recording->hostname,
        .kernel_release = recording->kernel_release,
        .recording_path = strcmp(path, "-") == 0 ? NULL : path,
        .date = recording->has_date ? recording->date : 0,
        .clock_is_monotonic = recording->events.count && recording->events.items[0]->uses_monotonic_clock,
    };
    binary_set_describe_target(self->binaries, &target);
    self->summary->arch = arch;
    self->is_target_described = true;
}

static void note_start(struct source *self, uint64_t time)
{
    if (!self->has_start)
        self->summary->start_time = time;
    self->has_start = true;
}

/* By its first sample, even a pipe has said all that it will about its machine. */
static bool sample_tells_of_target(struct source *self)
{
    if (LIKELY(self->is_settled))
        return false;
    note_start(self, self->sample.time);
    self->is_settled = self->summary->arch;
    if (self->is_settled)
        return false;
    self->arch = stated_arch(self);
    if (!self->arch && !self->recording->machine_name)
        self->arch =
            arch_guess_update(&self->arch_guess, &self->sample, self->binaries, &self->unpacked->search);
    return self->arch || !self->is_target_described;
}

static void note_builds(struct source *self)
{
    while (self->builds_noted < self->recording->builds.count) {
        const struct recorded_build *build = &self->recording->builds.items[self->builds_noted++];
        binary_set_note_build_id(self->binaries, build->path, &build->id);
    }
}

static void take_embedded(struct source *self, struct embedded embedded)
{
    if (embedded.kind == EMBEDDED_KIND_INNER_PID)
        task_table_note_inner_pid(self->tasks, embedded.pid, embedded.inner_pid, embedded.time);
    else if (embedded.kind == EMBEDDED_KIND_TOO_NEW)
        warnings_add(self->warnings,
                     "%s is from a newer unspool-record: the files that it carries cannot be used",
                     self->recording->name);
    else if (embedded.bytes.size && embedded.kind != EMBEDDED_KIND_TRACING_DATA && !self->is_rewound)
        binary_set_embed(self->binaries,
                         embedded.kind == EMBEDDED_KIND_VDSO ? EMBEDDED_VDSO : EMBEDDED_KALLSYMS,
                         embedded.bytes);
}

static bool needs_barrier(struct source *self)
{
    if (self->record.type == PERF_RECORD_SAMPLE)
        return sample_tells_of_target(self);
    if (self->record.type == PERF_RECORD_SWITCH || self->record.type == PERF_RECORD_SWITCH_CPU_WIDE)
        note_start(self, self->record.time);
    return self->builds_noted < self->recording->builds.count ||
           embedded_in(&self->record).kind != EMBEDDED_KIND_NONE;
}

static void pass_barrier(struct source *self)
{
    if (self->record.type == PERF_RECORD_SAMPLE) {
        describe_target(self, self->arch);
    } else {
        note_builds(self);
        take_embedded(self, embedded_in(&self->record));
    }
    self->is_at_barrier = false;
}

static void finish(struct source *self)
{
    if (!self->is_target_described)
        describe_target(self, stated_arch(self));
    const struct reader_totals totals = reader_totals(self->reader);
    self->summary->sample_records = totals.sample_records;
    self->summary->lost = totals.lost;
    self->summary->is_cut = totals.is_cut;
    if (task_table_doubted_samples(self->tasks))
        warnings_add(self->warnings, "a process seems to have called exec while records were lost: its new "
                                     "mappings are unknown, so its later samples have no names");
}

/* PULLED_RECORD stands for a sample's too. */
static enum pulled read_record(struct source *self, struct error *error)
{
    if (UNLIKELY(!self->records_until_progress--)) {
        self->records_until_progress = RECORDS_PER_PROGRESS;
        if (self->gives_renewals && (self->is_renewal_due || task_table_is_crowded(self->tasks)))
            return PULLED_RENEWAL;
        self->summary->lost = reader_totals(self->reader).lost;
        if (self->options->with_progress)
            return PULLED_PROGRESS;
    }
    const enum read_result result = reader_next(self->reader, &self->record, &self->sample, error);
    if (LIKELY(result == READ_RECORD)) {
        self->is_at_barrier = needs_barrier(self);
        return self->is_at_barrier ? PULLED_BARRIER : PULLED_RECORD;
    }
    if (result == READ_WAITING) {
        self->records_until_progress = 0;
        return self->options->with_pauses ? PULLED_PAUSE : PULLED_BARRIER;
    }
    if (result == READ_FAILED)
        return PULLED_FAILED;
    finish(self);
    return PULLED_END;
}

/* perf 6.16's BPF program gives pid and tid in the wrong order, in the waits that it reports one by one. */
static void mend_swapped_ids(const struct source *self, struct sample *sample)
{
    if (task_table_has_thread(self->tasks, sample->pid, sample->tid) ||
        !task_table_has_thread(self->tasks, sample->tid, sample->pid))
        return;
    const int32_t pid = sample->tid;
    sample->tid = sample->pid;
    sample->pid = pid;
}

/* Whether the record is of use to the stage that finds waits. If so, this names its thread. */
static bool tells_of_waits(struct source *self)
{
    struct thread_change change;
    if (!thread_change_decode(self->recording, &self->record, &change))
        return false;
    self->task.comm = task_table_comm(self->tasks, change.pid, change.tid);
    return true;
}

static enum pulled pull(struct stage *stage, struct resolved_sample *sample, struct error *error)
{
    struct source *self = (struct source *)stage;
    sample->record = &self->record;
    sample->task = &self->task;
    do {
        if (UNLIKELY(self->is_at_barrier)) {
            pass_barrier(self);
        } else {
            const enum pulled pulled = read_record(self, error);
            if (pulled != PULLED_RECORD)
                return pulled;
        }
        if (self->record.type == PERF_RECORD_SAMPLE) {
            if (UNLIKELY(self->sample.event->wait_role == WAIT_ROLE_WHOLE))
                mend_swapped_ids(self, &self->sample);
            task_table_view(self->tasks, &self->sample, &self->task);
            sample->sample = &self->sample;
            return PULLED_SAMPLE;
        }
        task_table_apply(self->tasks, &self->record);
    } while (!self->options->with_records && !(self->gives_thread_changes && tells_of_waits(self)));
    return PULLED_RECORD;
}

static bool open_input(struct source *self, struct error *error)
{
    const struct resolver_options *options = self->options;
    self->unpacked = unpacked_create(options->input, &options->search, error);
    if (!self->unpacked)
        return false;
    self->binaries = binary_set_create(&self->unpacked->search, self->warnings, error);
    if (!self->binaries)
        return false;
    const struct reader_options reading = {
        .path = self->unpacked->input,
        .stream = self->unpacked->stream,
        .name = strcmp(options->input, "-") == 0 ? "standard input" : options->input,
        .is_frugal = options->releases_input_early,
        .will_rewind = options->stitch,
        .warnings = self->warnings,
    };
    self->reader = reader_open(&reading, error);
    return self->reader != NULL;
}

struct source *source_open(const struct resolver_options *options, struct resolver_summary *summary,
                           struct warnings *warnings, struct error *error)
{
    struct source *self = allocate(1, sizeof *self);
    *self = (struct source){.stage.pull = pull,
                            .options = options,
                            .summary = summary,
                            .warnings = warnings,
                            .records_until_progress = RECORDS_PER_PROGRESS};
    if (!open_input(self, error)) {
        source_close(self);
        return NULL;
    }
    self->recording = reader_recording(self->reader);
    self->tasks = task_table_create(self->binaries);
    if (stated_arch(self) && !reader_container(self->reader)->is_pipe_format)
        describe_target(self, stated_arch(self));
    /* Copies need it. A file on this host has its inode to show. */
    if (self->unpacked->search.sysroot_count || self->unpacked->search.debug_dir_count)
        survey_shared_paths(self->reader, self->binaries, self->options->jobs != 1);
    note_builds(self);
    return self;
}

void source_close(struct source *source)
{
    task_table_destroy(source->tasks);
    reader_close(source->reader);
    binary_set_destroy(source->binaries);
    unpacked_destroy(source->unpacked);
    free(source);
}

struct stage *source_stage(struct source *source)
{
    return &source->stage;
}

void source_give_thread_changes(struct source *source)
{
    source->gives_thread_changes = true;
}

void source_give_renewals(struct source *source)
{
    source->gives_renewals = true;
}

void source_hasten_renewal(struct source *source)
{
    source->is_renewal_due = true;
}

void source_renew(struct source *source)
{
    task_table_sweep(source->tasks);
    source->is_renewal_due = false;
}

void source_forget(struct source *source)
{
    struct error unused;
    struct binary_set *binaries = binary_set_create(&source->unpacked->search, source->warnings, &unused);
    if (!binaries) { /* a folder that the user named has gone */
        source_renew(source);
        return;
    }
    source->is_renewal_due = false;
    binary_set_inherit(binaries, source->binaries);
    struct task_table *tasks = task_table_copy(source->tasks, binaries);
    task_table_destroy(source->tasks);
    binary_set_destroy(source->binaries);
    source->tasks = tasks;
    source->binaries = binaries;
    source->builds_noted = 0;
    note_builds(source);
}

void source_rewind(struct source *source)
{
    reader_rewind(source->reader);
    task_table_destroy(source->tasks);
    source->tasks = task_table_create(source->binaries);
    source->is_rewound = true;
}

const struct reader *source_reader(const struct source *source)
{
    return source->reader;
}

struct binary_set *source_binaries(const struct source *source)
{
    return source->binaries;
}

#include "output/firefox/firefox.h"

#include "base/file.h"
#include "output/firefox/tracks.h"
#include "output/frame_text.h"
#include "output/summary.h"

/* The profiler upgrades older versions as it loads them. This is the first in which threads share stacks. */
enum {
    PROCESSED_VERSION = 60,
    GECKO_VERSION = 32,
    MILLISECOND = 1000000,
};

static const struct {
    const char *name, *color;
} categories[CATEGORY_COUNT] = {
    [ORIGIN_PROGRAM] = {"Program", "yellow"},
    [ORIGIN_LIBRARY] = {"Library", "blue"},
    [ORIGIN_KERNEL] = {"Kernel", "orange"},
    [ORIGIN_JIT] = {"JIT", "green"},
    [ORIGIN_NONE] = {"Other", "grey"}, /* the profiler needs a grey one */
    [CATEGORY_BLOCKED] = {"Blocked", "lightblue"},
    [CATEGORY_PREEMPTED] = {"Preempted", "red"},
};

struct profile {
    const struct tally *tally;
    struct code_tables code;
    struct tracks tracks;
    struct columns columns;
    struct buffer text;
};

static void write_text(struct profile *profile, const char *key)
{
    json_string(&profile->columns.json, key, buffer_string(&profile->text));
    profile->text.size = 0;
}

static void write_categories(struct json *json)
{
    json_begin_array(json, "categories");
    for (size_t i = 0; i < CATEGORY_COUNT; i++) {
        json_begin_object(json, NULL);
        json_string(json, "name", categories[i].name);
        json_string(json, "color", categories[i].color);
        json_literal(json, "subcategories", "[\"Other\"]");
        json_end_object(json);
    }
    json_end_array(json);
}

/* Takes the text as the value. */
static void write_note(struct profile *profile, const char *label)
{
    struct json *json = &profile->columns.json;
    if (!profile->text.size)
        return;
    json_begin_object(json, NULL);
    json_string(json, "label", label);
    json_string(json, "format", "string");
    write_text(profile, "value");
    json_end_object(json);
}

static void write_notes(struct profile *profile)
{
    const struct tally *tally = profile->tally;
    struct json *json = &profile->columns.json;
    json_begin_array(json, "extra");
    json_begin_object(json, NULL);
    json_string(json, "label", "Recording");
    json_begin_array(json, "entries");
    buffer_append_string(&profile->text, tally->recording.hostname ? tally->recording.hostname : "");
    write_note(profile, "Host");
    summary_append_totals(&profile->text, tally);
    write_note(profile, "Samples");
    summary_append_quality(&profile->text, &tally->summary);
    write_note(profile, "Stacks");
    summary_append_other_events(&profile->text, tally);
    write_note(profile, "Events not shown");
    json_end_array(json);
    json_end_object(json);
    json_end_array(json);
}

static bool weighs_cpu_time(const struct tally *tally)
{
    return tally->query.weight == WEIGHT_PERIOD && tally_counts_time(tally);
}

static void write_meta(struct profile *profile)
{
    const struct tally *tally = profile->tally;
    const struct store_recording *recording = &tally->recording;
    struct json *json = &profile->columns.json;
    json_begin_object(json, "meta");
    json_unsigned(json, "version", GECKO_VERSION);
    json_unsigned(json, "preprocessedProfileVersion", PROCESSED_VERSION);
    json_string(json, "product", path_name(recording->name));
    json_string(json, "importedFrom", "unspool");
    if (recording->command_line)
        json_string(json, "arguments", recording->command_line);
    buffer_printf(&profile->text, "Linux %s", recording->kernel_release ? recording->kernel_release : "");
    write_text(profile, "oscpu");
    json_millionths(json, "startTime",
                    recording->dating == DATE_UNKNOWN ? 0 : profile->tracks.start + recording->date_offset);
    json_millionths(json, "interval",
                    weighs_cpu_time(tally) ? MAX(tally->weight / tally->summary.samples, 1) : MILLISECOND);
    json_unsigned(json, "processType", 0);
    json_unsigned(json, "stackwalk", 1);
    json_bool(json, "symbolicated", true); /* or it asks a symbol server */
    json_bool(json, "usesOnlyOneStackType", true);
    json_bool(json, "sourceCodeIsNotOnSearchfox", true);
    json_literal(json, "sampleUnits", "{\"time\":\"ms\",\"eventDelay\":\"ms\",\"threadCPUDelta\":\"ns\"}");
    json_literal(json, "markerSchema",
                 "[{\"name\":\"Wait\",\"display\":[\"marker-chart\",\"marker-table\"],\"fields\":[]}]");
    write_categories(json);
    write_notes(profile);
    json_end_object(json);
}

static const struct moment *moment_at(const void *moments, size_t index)
{
    return (const struct moment *)moments + index;
}

static void write_stack(struct json *json, const void *moments, size_t index)
{
    json_unsigned(json, NULL, moment_at(moments, index)->stack);
}

static void write_time(struct json *json, const void *moments, size_t index)
{
    json_millionths(json, NULL, moment_at(moments, index)->time);
}

static void write_end_time(struct json *json, const void *moments, size_t index)
{
    json_millionths(json, NULL, moment_at(moments, index)->time + moment_at(moments, index)->weight);
}

static void write_weight(struct json *json, const void *moments, size_t index)
{
    json_unsigned(json, NULL, moment_at(moments, index)->weight);
}

static void write_milliseconds(struct json *json, const void *moments, size_t index)
{
    json_millionths(json, NULL, moment_at(moments, index)->weight);
}

static void write_samples(struct profile *profile, const struct track *track)
{
    struct columns *columns = &profile->columns;
    const bool is_time = tally_counts_time(profile->tally);
    columns_begin(columns, "samples", track->samples.count);
    columns_write(columns, "stack", write_stack, track->samples.items);
    columns_write(columns, "time", write_time, track->samples.items);
    json_string(&columns->json, "weightType", is_time ? "tracing-ms" : "samples");
    columns_write(columns, "weight", is_time ? write_milliseconds : write_weight, track->samples.items);
    /* Without this, the timeline stretches the samples on either side of a sleep over all of it. */
    if (weighs_cpu_time(profile->tally))
        columns_write(columns, "threadCPUDelta", write_weight, track->samples.items);
    json_end_object(&columns->json);
}

static void write_wait_category(struct json *json, const void *waits, size_t index)
{
    json_unsigned(json, NULL, category_of_wait(moment_at(waits, index)->state));
}

static void write_wait_data(struct json *json, const void *waits, size_t index)
{
    json_begin_object(json, NULL);
    json_string(json, "type", "Wait");
    json_begin_object(json, "cause");
    json_millionths(json, "time", moment_at(waits, index)->time);
    json_unsigned(json, "stack", moment_at(waits, index)->stack);
    json_end_object(json);
    json_end_object(json);
}

static void write_waits(struct profile *profile, const struct track *track)
{
    struct columns *columns = &profile->columns;
    columns_begin(columns, "markers", track->waits.count);
    /* The strings begin with the categories' names. */
    columns_write(columns, "name", write_wait_category, track->waits.items);
    columns_write(columns, "category", write_wait_category, track->waits.items);
    columns_write(columns, "startTime", write_time, track->waits.items);
    columns_write(columns, "endTime", write_end_time, track->waits.items);
    columns_fill(columns, "phase", "1"); /* an interval */
    columns_write(columns, "data", write_wait_data, track->waits.items);
    json_end_object(&columns->json);
}

/* The profiler tells threads apart by their ids alone. */
static void write_id(struct profile *profile, const char *key, int32_t id, uint32_t origin)
{
    buffer_printf(&profile->text, "%d", id);
    if (origin)
        buffer_printf(&profile->text, ".%u", origin);
    write_text(profile, key);
}

/* `leader` is the first of its process. */
static void write_thread(struct profile *profile, const struct track *track, const struct track *leader)
{
    struct json *json = &profile->columns.json;
    const struct tally_thread *thread = track->thread;
    json_begin_object(json, NULL);
    append_comm(&profile->text, thread->comm);
    write_text(profile, "name");
    append_part(&profile->text, thread);
    if (!thread->part && profile->tracks.origins.keys.count > 1 && *thread->host)
        buffer_printf(&profile->text, "%s: ", thread->host);
    append_comm(&profile->text, leader->thread->comm);
    write_text(profile, "processName");
    write_id(profile, "pid", thread->pid, track->origin);
    write_id(profile, "tid", thread->tid, track->origin);
    json_bool(json, "isMainThread", thread->pid == thread->tid);
    json_string(json, "processType", "default");
    json_unsigned(json, "processStartupTime", 0);
    json_string(json, "processShutdownTime", NULL);
    json_unsigned(json, "registerTime", 0);
    json_string(json, "unregisterTime", NULL);
    json_literal(json, "pausedRanges", "[]");
    write_samples(profile, track);
    write_waits(profile, track);
    json_end_object(json);
}

static void write_profile(struct profile *profile)
{
    struct json *json = &profile->columns.json;
    json_begin_object(json, NULL);
    write_meta(profile);
    code_tables_write(&profile->code, &profile->columns);
    json_begin_array(json, "threads");
    const struct track *leader = profile->tracks.list.items;
    array_for_each (track, &profile->tracks.list) {
        if (track->origin != leader->origin || track->thread->pid != leader->thread->pid)
            leader = track;
        write_thread(profile, track, leader);
    }
    json_end_array(json);
    json_end_object(json);
}

void firefox_write(const struct tally *tally, struct sink *sink)
{
    struct profile profile = {.tally = tally, .columns = {.json.out = &sink->buffer, .sink = sink}};
    for (size_t i = 0; i < CATEGORY_COUNT; i++)
        texts_add_printable(&profile.code.strings, categories[i].name);
    struct query query = tally->query;
    query.weight = WEIGHT_OFF_CPU;
    struct tally waits;
    tally_init(&waits, tally->store, &query);

    /* So that the profiler's seconds are those of --time +START,+STOP, unless a wait began earlier. */
    profile.tracks.start = MIN(tally->summary.start_time, tally->summary.first_time);
    if (waits.event)
        profile.tracks.start = MIN(profile.tracks.start, waits.summary.start_time);
    tracks_add_samples(&profile.tracks, tally, &profile.code);
    tracks_add_waits(&profile.tracks, &waits, &profile.code);
    tracks_sort(&profile.tracks);
    write_profile(&profile);

    tally_deinit(&waits);
    tracks_deinit(&profile.tracks);
    code_tables_deinit(&profile.code);
    buffer_deinit(&profile.text);
}

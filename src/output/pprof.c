#include "output/pprof.h"

#include "output/frame_text.h"
#include "output/protobuf.h"
#include "output/summary.h"
#include "output/texts.h"

#define ZLIB_CONST
#include <zlib.h>

/* The field numbers of profile.proto, by message. */
// clang-format off
enum { PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE, PROFILE_MAPPING, PROFILE_LOCATION, PROFILE_FUNCTION,
       PROFILE_STRING, PROFILE_TIME = 9, PROFILE_DURATION, PROFILE_PERIOD_TYPE, PROFILE_PERIOD, PROFILE_COMMENT };
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT, LABEL_NUMBER };
enum { MAPPING_ID = 1, MAPPING_START, MAPPING_LIMIT, MAPPING_OFFSET, MAPPING_FILE, MAPPING_BUILD_ID,
       MAPPING_HAS_FUNCTIONS, MAPPING_HAS_FILES, MAPPING_HAS_LINES, MAPPING_HAS_INLINE_FRAMES };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_SYSTEM_NAME, FUNCTION_FILE };
// clang-format on

enum {
    PAGE = 4096,
    GZIP_WINDOW_BITS = 15 + 16,
    GZIP_MEMORY_LEVEL = 8,
    GZIP_PIECE = 64 << 10,
};

/* One segment of a binary, at the addresses that the file itself gives it: processes differ in theirs. */
struct segment {
    uint64_t binary_number, address_less_offset;
};

struct mapping_extent {
    const struct named_binary *binary;
    uint64_t first, last;
    uint64_t program_samples; /* the mapping with the most comes first, as the main program's must */
    bool has_lines;
};

struct pprof_location {
    uint32_t id; /* zero until it is used */
    uint32_t mapping;
    bool in_program, is_inferred;
};

struct located_place {
    const struct named_place *place;
    uint32_t mapping;
};

struct function {
    uint32_t name, system_name, file;
};

struct exporter {
    const struct tally *tally;
    struct names *names;
    struct texts strings;
    struct interner functions, segments;
    ARRAY(struct mapping_extent) mappings;                          /* by segment */
    ARRAY(struct pprof_location) place_locations, marker_locations; /* by place, and by frame */
    ARRAY(uint32_t) frame_functions;
    ARRAY(struct located_place) locations; /* by id, less one */
    struct arena markers;
    struct buffer out, message, part, location_ids;
};

static uint32_t string(struct exporter *exporter, const char *text)
{
    return texts_add_printable(&exporter->strings, text ? text : "");
}

static uint32_t function_id(struct exporter *exporter, uint32_t number)
{
    array_extend(&exporter->frame_functions, (size_t)number + 1);
    uint32_t *id = &exporter->frame_functions.items[number];
    if (!*id) {
        /* pprof demangles anew, and strips brackets, where both names are the same. */
        const struct named_frame *frame = names_frame(exporter->names, number);
        struct function function = {.name = string(exporter, frame->function)};
        if (frame->linkage_name != frame->function || !strpbrk(frame->function, "<(["))
            function.system_name = string(exporter, frame->linkage_name);
        function.file = string(exporter, frame->file);
        *id = intern(&exporter->functions, &function, sizeof function) + 1;
    }
    return *id;
}

static uint32_t mapping_id(struct exporter *exporter, const struct named_place *place,
                           const struct named_frame *frame)
{
    if (!frame->binary)
        return 0;
    const struct segment segment = {frame->binary->number, place->address - place->offset};
    const uint32_t number = intern(&exporter->segments, &segment, sizeof segment);
    if (number == exporter->mappings.count)
        array_push(&exporter->mappings,
                   (struct mapping_extent){.binary = frame->binary, .first = place->address});
    struct mapping_extent *mapping = &exporter->mappings.items[number];
    mapping->first = MIN(mapping->first, place->address);
    mapping->last = MAX(mapping->last, place->address);
    mapping->has_lines |= frame->file != NULL;
    return number + 1;
}

static struct pprof_location add_location(struct exporter *exporter, const struct named_place *place)
{
    const struct named_frame *outermost =
        names_frame(exporter->names, place->frames.items[place->frames.count - 1]);
    const uint32_t mapping = mapping_id(exporter, place, outermost);
    array_push(&exporter->locations, (struct located_place){place, mapping});
    return (struct pprof_location){(uint32_t)exporter->locations.count, mapping,
                                   outermost->origin == ORIGIN_PROGRAM, outermost->is_inferred};
}

static struct pprof_location locate_place(struct exporter *exporter, const struct named_place *named)
{
    array_extend(&exporter->place_locations, (size_t)named->number + 1);
    struct pprof_location *location = &exporter->place_locations.items[named->number];
    if (!location->id)
        *location = add_location(exporter, named);
    return *location;
}

static struct pprof_location locate_marker(struct exporter *exporter, uint32_t frame)
{
    array_extend(&exporter->marker_locations, (size_t)frame + 1);
    struct pprof_location *location = &exporter->marker_locations.items[frame];
    if (!location->id) {
        const struct named_place place = {
            .frames = {arena_copy(&exporter->markers, &frame, sizeof frame), 1}};
        *location = add_location(exporter, arena_copy(&exporter->markers, &place, sizeof place));
    }
    return *location;
}

/* Returns whether any of the stack was inferred. */
static bool collect_locations(struct exporter *exporter, const struct row *row)
{
    const struct named_stack stack = store_stack(exporter->tally->store, row->stack);
    bool is_inferred = false;
    for (uint32_t i = 0; i < stack.depth; i++) {
        const struct pprof_location location = locate_place(exporter, stack.places[i]);
        protobuf_varint(&exporter->location_ids, location.id);
        is_inferred |= location.is_inferred;
        if (location.in_program)
            exporter->mappings.items[location.mapping - 1].program_samples += row->samples;
    }
    uint32_t marker;
    if (!stack.depth)
        protobuf_varint(&exporter->location_ids,
                        locate_marker(exporter, names_unknown_frame(exporter->names)).id);
    if (names_end_marker(exporter->names, tally_thread(exporter->tally, row->thread)->event, stack.end,
                         &marker))
        protobuf_varint(&exporter->location_ids, locate_marker(exporter, marker).id);
    return is_inferred;
}

static void add_label(struct exporter *exporter, const char *key, unsigned field, uint64_t value)
{
    protobuf_number(&exporter->part, LABEL_KEY, string(exporter, key));
    protobuf_number(&exporter->part, field, value);
    protobuf_nest(&exporter->message, SAMPLE_LABEL, &exporter->part);
}

static void write_sample(struct exporter *exporter, const struct row *row)
{
    const bool is_inferred = collect_locations(exporter, row);
    protobuf_nest(&exporter->message, SAMPLE_LOCATIONS, &exporter->location_ids);
    protobuf_varint(&exporter->part, row->samples);
    if (!tally_counts_samples(exporter->tally))
        protobuf_varint(&exporter->part, row->weight);
    protobuf_nest(&exporter->message, SAMPLE_VALUES, &exporter->part);

    const struct tally_thread *thread = tally_thread(exporter->tally, row->thread);
    append_comm(&exporter->strings.draft, thread->comm);
    add_label(exporter, "comm", LABEL_TEXT, texts_take(&exporter->strings));
    add_label(exporter, "pid", LABEL_NUMBER, (uint64_t)thread->pid);
    add_label(exporter, "tid", LABEL_NUMBER, (uint64_t)thread->tid);
    if (*thread->host)
        add_label(exporter, "host", LABEL_TEXT, string(exporter, thread->host));
    if (exporter->tally->query.split == SPLIT_BY_RECORDING)
        add_label(exporter, "recording", LABEL_TEXT, string(exporter, thread->part));
    if (is_inferred)
        add_label(exporter, "stack", LABEL_TEXT, string(exporter, "inferred"));
    protobuf_nest(&exporter->out, PROFILE_SAMPLE, &exporter->message);
}

static void write_mapping(struct exporter *exporter, uint32_t number, uint32_t id)
{
    const struct mapping_extent *mapping = &exporter->mappings.items[number];
    const struct segment *segment = interned(&exporter->segments, number);
    const uint64_t start = mapping->first - mapping->first % PAGE;
    struct buffer *message = &exporter->message;
    protobuf_number(message, MAPPING_ID, id);
    protobuf_number(message, MAPPING_START, start);
    protobuf_number(message, MAPPING_LIMIT, (mapping->last | (PAGE - 1)) + 1);
    protobuf_number(message, MAPPING_OFFSET, start - segment->address_less_offset);
    protobuf_number(message, MAPPING_FILE, string(exporter, mapping->binary->path));
    protobuf_number(message, MAPPING_BUILD_ID,
                    string(exporter, build_id_format(&mapping->binary->build_id).hex));
    protobuf_number(message, MAPPING_HAS_FUNCTIONS, true);
    protobuf_number(message, MAPPING_HAS_FILES, mapping->has_lines);
    protobuf_number(message, MAPPING_HAS_LINES, mapping->has_lines);
    protobuf_number(message, MAPPING_HAS_INLINE_FRAMES, mapping->has_lines);
    protobuf_nest(&exporter->out, PROFILE_MAPPING, message);
}

/* pprof takes the first mapping for the main program's, and Parca refuses ids that are out of order. So those
 * two change places. */
static uint32_t exchange(uint32_t id, uint32_t program)
{
    return id == 1 ? program : id == program ? 1 : id;
}

static void write_location(struct exporter *exporter, const struct named_place *place, size_t id,
                           uint32_t mapping)
{
    protobuf_number(&exporter->message, LOCATION_ID, id);
    protobuf_number(&exporter->message, LOCATION_MAPPING, mapping);
    protobuf_number(&exporter->message, LOCATION_ADDRESS, place->address);
    for (size_t i = 0; i < place->frames.count; i++) {
        const uint32_t frame = place->frames.items[i];
        protobuf_number(&exporter->part, LINE_FUNCTION, function_id(exporter, frame));
        protobuf_number(&exporter->part, LINE_NUMBER, names_frame(exporter->names, frame)->line);
        protobuf_nest(&exporter->message, LOCATION_LINE, &exporter->part);
    }
    protobuf_nest(&exporter->out, PROFILE_LOCATION, &exporter->message);
}

static void write_code(struct exporter *exporter)
{
    const struct mapping_extent *mappings = exporter->mappings.items;
    uint32_t program = 1;
    for (uint32_t id = 1; id <= exporter->mappings.count; id++)
        program = mappings[id - 1].program_samples > mappings[program - 1].program_samples ? id : program;
    for (uint32_t id = 1; id <= exporter->mappings.count; id++)
        write_mapping(exporter, exchange(id, program) - 1, id);
    for (size_t i = 0; i < exporter->locations.count; i++) {
        const struct located_place *located = &exporter->locations.items[i];
        write_location(exporter, located->place, i + 1, exchange(located->mapping, program));
    }
}

static void write_functions(struct exporter *exporter)
{
    for (uint32_t i = 0; i < exporter->functions.keys.count; i++) {
        const struct function *function = interned(&exporter->functions, i);
        protobuf_number(&exporter->message, FUNCTION_ID, i + 1);
        protobuf_number(&exporter->message, FUNCTION_NAME, function->name);
        protobuf_number(&exporter->message, FUNCTION_SYSTEM_NAME, function->system_name);
        protobuf_number(&exporter->message, FUNCTION_FILE, function->file);
        protobuf_nest(&exporter->out, PROFILE_FUNCTION, &exporter->message);
    }
}

static void write_value_type(struct exporter *exporter, unsigned field, const char *name, const char *unit)
{
    protobuf_number(&exporter->message, TYPE_NAME, string(exporter, name));
    protobuf_number(&exporter->message, TYPE_UNIT, string(exporter, unit));
    protobuf_nest(&exporter->out, field, &exporter->message);
}

/* Pyroscope and Parca know time by these names. */
static const char *weight_name(const struct tally *tally)
{
    if (tally->query.weight == WEIGHT_PERIOD)
        return tally_counts_time(tally) ? "cpu" : tally->event->name;
    return tally->query.weight == WEIGHT_WALL ? "wall" : "off_cpu";
}

static void write_types(struct exporter *exporter)
{
    const struct tally *tally = exporter->tally;
    write_value_type(exporter, PROFILE_SAMPLE_TYPE, "samples", "count");
    if (tally_counts_samples(tally))
        return;
    const char *unit = tally_counts_time(tally) ? "nanoseconds" : "count";
    write_value_type(exporter, PROFILE_SAMPLE_TYPE, weight_name(tally), unit);
    write_value_type(exporter, PROFILE_PERIOD_TYPE, weight_name(tally), unit);
    protobuf_number(&exporter->out, PROFILE_PERIOD, tally->weight / tally->summary.samples);
}

static void write_description(struct exporter *exporter)
{
    const struct tally *tally = exporter->tally;
    struct buffer *out = &exporter->out;
    const uint64_t date = tally->summary.first_time + tally->recording.date_offset;
    if (tally->recording.dating != DATE_UNKNOWN && date <= INT64_MAX)
        protobuf_number(out, PROFILE_TIME, date);
    /* Parca files a profile without a duration under another type. */
    const uint64_t span = tally->summary.last_time - tally->summary.first_time;
    const uint64_t least = tally_counts_time(tally) ? MAX(tally->weight, 1) : 1;
    protobuf_number(out, PROFILE_DURATION, add_weights(0, span ? span : least));

    protobuf_number(out, PROFILE_COMMENT, string(exporter, tally->recording.command_line));
    summary_append_totals(&exporter->strings.draft, tally);
    protobuf_number(out, PROFILE_COMMENT, texts_take(&exporter->strings));
    summary_append_quality(&exporter->strings.draft, &tally->summary);
    protobuf_number(out, PROFILE_COMMENT, texts_take(&exporter->strings));
}

static void write_gzipped(struct span bytes, struct sink *sink)
{
    z_stream stream = {0};
    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, GZIP_MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        out_of_memory();
    for (int status = Z_OK; status == Z_OK && sink_drain(sink);) {
        const size_t offered = MIN(bytes.size, (size_t)GZIP_PIECE);
        stream.next_in = bytes.data;
        stream.avail_in = (uInt)offered;
        stream.next_out = buffer_extend(&sink->buffer, GZIP_PIECE);
        stream.avail_out = GZIP_PIECE;
        status = deflate(&stream, offered == bytes.size ? Z_FINISH : Z_NO_FLUSH);
        sink->buffer.size -= stream.avail_out;
        bytes = span_from(bytes, offered - stream.avail_in);
    }
    deflateEnd(&stream);
}

void pprof_write(const struct tally *tally, struct sink *sink)
{
    struct exporter exporter = {.tally = tally, .names = store_names(tally->store)};
    texts_take(&exporter.strings);
    write_types(&exporter);
    write_description(&exporter);
    array_for_each (row, &tally->rows)
        write_sample(&exporter, row);
    write_code(&exporter);
    write_functions(&exporter);
    array_for_each (text, &exporter.strings.table.keys)
        protobuf_bytes(&exporter.out, PROFILE_STRING, *text);
    write_gzipped(buffer_span(&exporter.out), sink);

    texts_deinit(&exporter.strings);
    interner_deinit(&exporter.functions);
    interner_deinit(&exporter.segments);
    array_deinit(&exporter.mappings);
    array_deinit(&exporter.place_locations);
    array_deinit(&exporter.marker_locations);
    array_deinit(&exporter.frame_functions);
    array_deinit(&exporter.locations);
    arena_deinit(&exporter.markers);
    buffer_deinit(&exporter.out);
    buffer_deinit(&exporter.message);
    buffer_deinit(&exporter.part);
    buffer_deinit(&exporter.location_ids);
}

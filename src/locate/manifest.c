#include "locate/manifest.h"

#include "base/file.h"
#include "base/intern.h"
#include "base/lines.h"

enum {
    MAX_MANIFEST_SIZE = 256 << 20,
};

struct stored_trail {
    size_t first, count;
};

struct manifest {
    struct interner headings;
    ARRAY(struct stored_trail) trails; /* by heading */
    ARRAY(struct stored_attempt) attempts;
    struct arena strings;
};

/* A space and one word: "-" for nothing, else `text` with its awkward bytes as %XX. */
static void append_field(struct buffer *line, const char *text)
{
    buffer_append_string(line, text && *text ? " " : " -");
    for (const char *at = text; at && *at; at++) {
        const uint8_t byte = (uint8_t)*at;
        if (byte <= ' ' || byte > '~' || byte == '%' || (byte == '-' && at == text))
            buffer_printf(line, "%%%02x", byte);
        else
            buffer_append_char(line, *at);
    }
}

static const char *take_field(struct manifest *manifest, struct span *line)
{
    const struct span word = line_take_word(line);
    if (!word.size || span_equals(word, span_of_string("-")))
        return NULL;
    char *text = arena_allocate(&manifest->strings, word.size + 1);
    for (size_t from = 0, to = 0; from < word.size; from++, to++) {
        uint64_t byte = word.data[from];
        if (byte == '%' && word_to_hex(span_slice(word, from + 1, 2), &byte))
            from += 2;
        text[to] = (char)byte;
    }
    return text;
}

static void append_heading(struct buffer *line, const struct binary *binary, const struct trail *trail)
{
    const struct binary_identity *recorded = &binary->recorded;
    buffer_append_string(line, purpose_word(trail->purpose));
    append_field(line, recorded->path);
    append_field(line, build_id_format(&recorded->build_id).hex);
    if (recorded->kind == BINARY_FILE && !recorded->build_id.size)
        buffer_printf(line, " %u:%u:%llu:%llu", recorded->device_major, recorded->device_minor,
                      (unsigned long long)recorded->inode, (unsigned long long)recorded->inode_generation);
    else
        append_field(line, recorded->kind == BINARY_VDSO && recorded->is_32_bit ? "32" : NULL);
    append_field(line, trail->name);
    if (recorded->first_mapped)
        buffer_printf(line, " at:%llx", (unsigned long long)recorded->mapped_offset);
}

void manifest_append_heading(struct buffer *text, const struct binary *binary, const struct trail *trail)
{
    append_heading(text, binary, trail);
    buffer_append_char(text, '\n');
}

void manifest_append_attempt(struct buffer *text, const struct stored_attempt *attempt)
{
    buffer_printf(text, "  %s", verdict_word(attempt->verdict));
    append_field(text, attempt->place);
    append_field(text, build_id_format(&attempt->build_id).hex);
    append_field(text, attempt->member);
    buffer_append_char(text, '\n');
}

static struct build_id parse_build_id(struct span word)
{
    uint8_t bytes[BUILD_ID_MAX_SIZE];
    size_t size = 0;
    for (uint64_t byte; size < sizeof bytes && word_to_hex(span_slice(word, size * 2, 2), &byte);)
        bytes[size++] = (uint8_t)byte;
    return build_id_from_bytes((struct span){bytes, size});
}

static bool parse_attempt(struct manifest *manifest, struct span line, struct stored_attempt *attempt)
{
    const struct span word = line_take_word(&line);
    *attempt = (struct stored_attempt){0};
    while (attempt->verdict < VERDICT_COUNT &&
           !span_equals(word, span_of_string(verdict_word(attempt->verdict))))
        attempt->verdict++;
    if (attempt->verdict == VERDICT_COUNT)
        return false;
    attempt->place = take_field(manifest, &line);
    attempt->build_id = parse_build_id(line_take_word(&line));
    attempt->member = take_field(manifest, &line);
    return attempt->place && (attempt->verdict == VERDICT_TAKEN) == (attempt->member != NULL);
}

/* Any line that is no attempt is a heading. One that a later version added is never asked for. */
static void parse(struct manifest *manifest, struct span text)
{
    uint32_t current = 0;
    for (struct span line; lines_next(&text, &line);) {
        struct stored_attempt attempt;
        if (!parse_attempt(manifest, line, &attempt)) {
            current = intern(&manifest->headings, line.data, line.size);
            array_extend(&manifest->trails, (size_t)current + 1);
            manifest->trails.items[current] = (struct stored_trail){manifest->attempts.count, 0};
        } else if (manifest->trails.count) {
            array_push(&manifest->attempts, attempt);
            manifest->trails.items[current].count++;
        }
    }
}

struct manifest *manifest_read(const char *folder, struct error *error)
{
    struct buffer text = {0};
    struct manifest *manifest = NULL;
    if (file_read(folder, MANIFEST_NAME, MAX_MANIFEST_SIZE, &text)) {
        manifest = allocate(1, sizeof *manifest);
        parse(manifest, buffer_span(&text));
    } else {
        fail_errno(error, "cannot read the archive's manifest");
    }
    buffer_deinit(&text);
    return manifest;
}

void manifest_destroy(struct manifest *manifest)
{
    if (!manifest)
        return;
    interner_deinit(&manifest->headings);
    array_deinit(&manifest->trails);
    array_deinit(&manifest->attempts);
    arena_deinit(&manifest->strings);
    free(manifest);
}

const struct stored_attempt *manifest_find(const struct manifest *manifest, const struct binary *binary,
                                           const struct trail *trail, size_t *count)
{
    struct buffer heading = {0};
    append_heading(&heading, binary, trail);
    uint32_t index;
    const bool found = interner_find(&manifest->headings, heading.data, heading.size, &index);
    buffer_deinit(&heading);
    *count = found ? manifest->trails.items[index].count : 0;
    return *count ? &manifest->attempts.items[manifest->trails.items[index].first] : NULL;
}

#include "perfdata/container.h"

#include "base/file.h"
#include "base/folder.h"
#include "base/shard_names.h"
#include "input/decompressor.h"
#include "perfdata/events.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAGIC_SIZE = 8,
    OLDEST_HEADER_SIZE = 72, /* it had no features */
    MAX_SECTION_SIZE = 256 << 20,
    COPY_BLOCK_SIZE = 128 << 10,
    MAX_EVENT_IDS = 1 << 22,
    MAX_ATTR_TABLE_SIZE = 16 << 20,
};

struct file_header {
    uint64_t attr_size;
    struct file_section attrs, data;
    uint64_t feature_bits[FEATURE_BITS / 64];
};

static size_t read_at(int descriptor, uint64_t offset, uint8_t *bytes, size_t size)
{
    size_t done = 0;
    while (done < size) {
        const ssize_t got = pread(descriptor, bytes + done, size - done, (off_t)(offset + done));
        if (got > 0)
            done += (size_t)got;
        else if (got == 0 || errno != EINTR)
            break;
    }
    return done;
}

static bool holds(const struct container *container, struct file_section section)
{
    return section.offset <= container->size && section.size <= container->size - section.offset;
}

bool container_read(const struct container *container, struct file_section section, struct buffer *bytes)
{
    bytes->size = 0;
    if (!holds(container, section) || section.size > MAX_SECTION_SIZE)
        return false;
    const size_t size = (size_t)section.size;
    return read_at(container->descriptor, section.offset, buffer_extend(bytes, size), size) == size;
}

static struct file_section take_section(struct cursor *cursor)
{
    const uint64_t offset = cursor_u64(cursor);
    return (struct file_section){offset, cursor_u64(cursor)};
}

static bool fail_in_header(const struct recording *recording, struct error *error)
{
    return fail(error, "%s is cut short or damaged in its header: no sample can be read", recording->name);
}

/* Learns the byte order and the format from the first PIPE_HEADER_SIZE bytes. */
static bool read_magic(struct container *container, struct span start, struct recording *recording,
                       struct error *error)
{
    const char *name = recording->name;
    if (!start.size)
        return fail(error, "%s is empty", name);
    struct cursor cursor = cursor_over(start, false);
    const uint64_t magic = cursor_u64(&cursor);
    if (magic != PERFDATA_MAGIC && magic != __builtin_bswap64(PERFDATA_MAGIC)) {
        if (span_starts_with(start, span_of_string("PERFFILE")))
            return fail(error, "%s is in the format of perf 3.3 or older, which unspool does not read", name);
        if (span_starts_with(span_of_string("PERFILE2"), start))
            return fail_in_header(recording, error);
        return fail(error, "%s is not a perf recording", name);
    }
    recording->swap = cursor.swap = magic != PERFDATA_MAGIC;
    const uint64_t header_size = cursor_u64(&cursor);
    container->is_pipe_format = header_size == PIPE_HEADER_SIZE;
    return container->is_pipe_format || header_size >= OLDEST_HEADER_SIZE || fail_in_header(recording, error);
}

static bool read_header(const struct container *container, bool swap, struct file_header *header)
{
    uint8_t bytes[FILE_HEADER_SIZE];
    struct cursor cursor =
        cursor_over((struct span){bytes, read_at(container->descriptor, 0, bytes, sizeof bytes)}, swap);
    cursor_skip(&cursor, MAGIC_SIZE);
    const bool has_features = cursor_u64(&cursor) >= FILE_HEADER_SIZE;
    header->attr_size = cursor_u64(&cursor);
    header->attrs = take_section(&cursor);
    header->data = take_section(&cursor);
    take_section(&cursor); /* event types, long unused */
    for (size_t i = 0; i < COUNT_OF(header->feature_bits); i++)
        header->feature_bits[i] = has_features ? cursor_u64(&cursor) : 0;

    /* The bitmap is of longs. A 32-bit big-endian writer shows by where the ever-present host name landed. */
    const uint64_t hostname_bit = UINT64_C(1) << FEATURE_HOSTNAME;
    if (!(header->feature_bits[0] & hostname_bit) && header->feature_bits[0] >> 32 & hostname_bit)
        for (size_t i = 0; i < COUNT_OF(header->feature_bits); i++)
            header->feature_bits[i] = header->feature_bits[i] << 32 | header->feature_bits[i] >> 32;
    return !cursor.failed && header->attr_size >= PERF_ATTR_SIZE_VER0 + FILE_SECTION_SIZE &&
           header->attrs.size <= MAX_ATTR_TABLE_SIZE && header->data.offset >= OLDEST_HEADER_SIZE;
}

static bool read_events(const struct container *container, const struct file_header *header,
                        struct recording *recording)
{
    struct buffer table = {0}, ids = {0};
    bool ok = container_read(container, header->attrs, &table);
    uint64_t id_count = 0;
    struct cursor cursor = cursor_over(buffer_span(&table), recording->swap);
    while (ok && cursor_left(&cursor) >= header->attr_size) {
        const struct span attr = cursor_take(&cursor, header->attr_size - FILE_SECTION_SIZE);
        const struct file_section id_section = take_section(&cursor);
        id_count += id_section.size / sizeof(uint64_t);
        ok = id_count <= MAX_EVENT_IDS && container_read(container, id_section, &ids);
        if (ok)
            events_add(recording, attr, buffer_span(&ids));
    }
    buffer_deinit(&table);
    buffer_deinit(&ids);
    return ok;
}

static bool has_feature(const struct file_header *header, unsigned feature)
{
    return header->feature_bits[feature / 64] >> feature % 64 & 1;
}

static void read_features(struct container *container, const struct file_header *header,
                          struct recording *recording)
{
    uint8_t table[FEATURE_BITS * FILE_SECTION_SIZE];
    const size_t size =
        read_at(container->descriptor, header->data.offset + header->data.size, table, sizeof table);
    struct cursor cursor = cursor_over((struct span){table, size}, recording->swap);
    struct buffer bytes = {0};
    for (unsigned feature = 0; feature < FEATURE_BITS; feature++) {
        if (!has_feature(header, feature))
            continue;
        const struct file_section section = take_section(&cursor);
        if (cursor.failed || !holds(container, section)) {
            container->is_cut = true;
            continue;
        }
        container->features[feature] = section;
        if (recording_uses_feature(feature) && container_read(container, section, &bytes))
            recording_read_feature(recording, feature, buffer_span(&bytes));
    }
    buffer_deinit(&bytes);
}

static void add_main_source(struct container *container, const struct recording *recording, uint64_t start,
                            uint64_t end)
{
    array_push(&container->sources, (struct shard_source){recording->name, recording->swap,
                                                          container->size ? NULL : container->stream,
                                                          container->descriptor, start, end});
}

static bool add_shard(struct container *container, struct recording *recording, const char *path,
                      struct error *error)
{
    const int descriptor = file_open_regular(NULL, path);
    if (descriptor < 0)
        return fail_errno(error, "cannot open %s", path);
    const off_t size = lseek(descriptor, 0, SEEK_END);
    array_push(&container->sources,
               (struct shard_source){arena_copy(&recording->arena, path, strlen(path)), recording->swap, NULL,
                                     descriptor, 0, (uint64_t)MAX(size, 0)});
    return true;
}

static bool add_shards(struct container *container, const char *folder, struct recording *recording,
                       struct error *error)
{
    struct folder_listing listing;
    bool ok = folder_list(folder, strverscmp, &listing) || fail_errno(error, "cannot list %s", folder);
    array_for_each (path, &listing.paths)
        ok = ok && (!is_shard_name(path_name(*path)) || add_shard(container, recording, *path, error));
    folder_listing_deinit(&listing);
    return ok;
}

/* `folder` is where shards would be, or null. */
static bool open_records(struct container *container, const char *folder, struct recording *recording,
                         struct error *error)
{
    if (container->is_pipe_format) {
        add_main_source(container, recording, PIPE_HEADER_SIZE, container->size);
        return true;
    }
    struct file_header header;
    if (!read_header(container, recording->swap, &header) || !read_events(container, &header, recording))
        return fail_in_header(recording, error);
    container->is_cut = !holds(container, header.data);
    container->is_unfinished = header.data.size == 0;
    const bool is_whole = !container->is_cut && !container->is_unfinished;
    if (is_whole)
        read_features(container, &header, recording);
    add_main_source(container, recording, header.data.offset,
                    is_whole ? header.data.offset + header.data.size : container->size);
    container->expects_shards = has_feature(&header, FEATURE_DIR_FORMAT);
    return !folder || !container->expects_shards || add_shards(container, folder, recording, error);
}

static bool copy_stream(const struct container *container, int copy, const char *name, struct error *error)
{
    uint8_t *block = reallocate(NULL, COPY_BLOCK_SIZE, 1);
    bool ok = true;
    for (size_t size; ok && (size = input_read_some(container->stream, block, COPY_BLOCK_SIZE));)
        ok = file_write_all(copy, (struct span){block, size}) ||
             fail_errno(error, "cannot copy %s to a temporary file (TMPDIR says where)", name);
    free(block);
    return ok && input_check(container->stream, name, error);
}

/* A file's header points to its end, so one that comes as a stream is copied to where it can be sought in. */
static bool open_stream(struct container *container, struct recording *recording, struct error *error)
{
    struct input *stream = container->stream;
    const char *name = recording->name;
    input_limit_expansion(stream);
    const struct span start = input_peek(stream, PIPE_HEADER_SIZE);
    if (!input_check(stream, name, error))
        return false;
    if (start.size < PIPE_HEADER_SIZE && input_damage(stream))
        return fail(error, "cannot decompress %s: %s", name, input_damage(stream));
    if (!start.size && input_is_compressed(stream))
        return fail(error, "%s is cut short, or an empty file that was compressed", name);
    if (!read_magic(container, start, recording, error))
        return false;
    if (container->is_pipe_format && !container->must_seek) {
        uint8_t header[PIPE_HEADER_SIZE];
        input_read(stream, header, sizeof header);
        return open_records(container, NULL, recording, error);
    }
    container->descriptor = temporary_file_open();
    if (container->descriptor < 0)
        return fail_errno(error, "cannot make a temporary file for %s (TMPDIR says where)", name);
    if (!copy_stream(container, container->descriptor, name, error))
        return false;
    container->size = (uint64_t)lseek(container->descriptor, 0, SEEK_END);
    return open_records(container, NULL, recording, error);
}

static bool open_descriptor_as_stream(struct container *container, struct recording *recording,
                                      struct error *error)
{
    container->stream = container->own_stream = input_create(container->descriptor);
    container->descriptor = -1;
    return open_stream(container, recording, error);
}

static bool open_descriptor(struct container *container, const char *folder, struct recording *recording,
                            struct error *error)
{
    struct stat status;
    if (fstat(container->descriptor, &status) != 0)
        return fail_errno(error, "cannot read %s", recording->name);
    if (isatty(container->descriptor))
        return fail(error, "%s is a terminal, not a recording", recording->name);
    if (!S_ISREG(status.st_mode) || lseek(container->descriptor, 0, SEEK_CUR) != 0)
        return open_descriptor_as_stream(container, recording, error);

    uint8_t bytes[PIPE_HEADER_SIZE];
    const struct span start = {bytes, read_at(container->descriptor, 0, bytes, sizeof bytes)};
    if (compression_of(start) != COMPRESSION_NONE)
        return open_descriptor_as_stream(container, recording, error);
    container->size = (uint64_t)status.st_size;
    if (!read_magic(container, start, recording, error))
        return false;
    return open_records(container, folder, recording, error);
}

bool container_open(struct container *container, const char *path, struct input *stream, bool must_seek,
                    struct recording *recording, struct error *error)
{
    *container = (struct container){.descriptor = -1, .stream = stream, .must_seek = must_seek};
    if (stream)
        return open_stream(container, recording, error);
    char *folder = NULL;
    struct stat status;
    if (strcmp(path, "-") == 0) {
        container->descriptor = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    } else if (stat(path, &status) == 0 && S_ISDIR(status.st_mode)) {
        char *header_path = format_string("%s/data", path);
        container->descriptor = file_open_regular(NULL, header_path);
        free(header_path);
        if (container->descriptor < 0 && errno != EACCES)
            return fail(error, "%s is a directory, but no recording: it holds no file named \"data\"", path);
        folder = copy_string(path);
    } else {
        container->descriptor = open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
        folder = strcmp(path_name(path), "data") == 0 ? path_folder(path) : NULL;
    }
    const bool ok = container->descriptor >= 0 ? open_descriptor(container, folder, recording, error)
                                               : fail_errno(error, "cannot open %s", recording->name);
    free(folder);
    return ok;
}

void container_close(struct container *container)
{
    for (size_t i = 1; i < container->sources.count; i++)
        close(container->sources.items[i].descriptor);
    array_deinit(&container->sources);
    input_destroy(container->own_stream);
    if (container->descriptor >= 0)
        close(container->descriptor);
}

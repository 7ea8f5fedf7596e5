#include "archive/extract.h"

#include "archive/tar.h"
#include "base/file.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define MAX_TOTAL_SIZE (UINT64_C(256) << 30)

enum {
    MAX_ENTRIES = 1 << 20, /* members, and the folders made for them */
    MAX_PATH_SIZE = 2048,
    MAX_DEPTH = 64,
    MAX_ATTRIBUTES_SIZE = 1 << 20,
    MAX_TRAILER_SIZE = 16 << 20,
    CHUNK_SIZE = 256 << 10,
};

struct extraction {
    struct input *input;
    const char *name, *folder;
    uint64_t total_size;
    size_t entries;
    struct buffer chunk;
    /* What earlier members said about the next one. */
    char *long_name, *long_link;
    uint64_t long_size;
    struct error *error;
};

bool is_tar_file(struct input *input)
{
    /* A live recording may be long in giving a whole block. */
    const struct span magic = input_peek(input, strlen("PERFILE2"));
    if (span_equals(magic, span_of_string("PERFILE2")) || span_equals(magic, span_of_string("2ELIFREP")))
        return false;
    struct tar_header header;
    return tar_header_decode(input_peek(input, TAR_BLOCK_SIZE), &header);
}

static bool fail_damaged(const struct extraction *self)
{
    return fail(self->error, "%s is damaged or cut short", self->name);
}

static bool read_chunk(struct extraction *self, size_t size)
{
    self->chunk.size = 0;
    return input_read(self->input, buffer_extend(&self->chunk, size), size) == size || fail_damaged(self);
}

static bool fail_to_write(const struct extraction *self)
{
    return fail_errno(self->error, "cannot unpack %s into %s (TMPDIR names another place)", self->name,
                      self->folder);
}

/* To `descriptor`, or nowhere if that is -1. */
static bool copy_content(struct extraction *self, uint64_t size, int descriptor)
{
    for (uint64_t left = size; left; left -= self->chunk.size) {
        if (!read_chunk(self, (size_t)MIN(left, CHUNK_SIZE)))
            return false;
        if (descriptor >= 0 && !file_write_all(descriptor, buffer_span(&self->chunk)))
            return fail_to_write(self);
    }
    return read_chunk(self, tar_padding(size));
}

static bool stays_inside(const char *member)
{
    size_t depth = 0;
    for (const char *at = member; *at; depth++) {
        const size_t length = strcspn(at, "/");
        if (length == 2 && at[0] == '.' && at[1] == '.')
            return false;
        at += length + (at[length] == '/');
    }
    return member[0] != '/' && depth <= MAX_DEPTH && strlen(member) <= MAX_PATH_SIZE;
}

/* The member's path on this host, or null. Free it. */
static char *host_path(const struct extraction *self, const char *member)
{
    if (stays_inside(member))
        return format_string("%s/%s", self->folder, member);
    fail(self->error, "%s is refused: the name of its member '%.200s' leads out of its folder or is too long",
         self->name, member);
    return NULL;
}

static void make_parents(struct extraction *self, char *path)
{
    for (char *slash = path + strlen(self->folder); (slash = strchr(slash + 1, '/'));) {
        *slash = 0;
        self->entries += mkdir(path, 0700) == 0;
        *slash = '/';
    }
}

static bool write_file(struct extraction *self, const char *path, uint64_t size)
{
    struct statvfs disk;
    if (size > CHUNK_SIZE && statvfs(self->folder, &disk) == 0 && disk.f_blocks &&
        size > (uint64_t)disk.f_bavail * disk.f_frsize) {
        errno = ENOSPC;
        return fail_to_write(self);
    }
    const int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (descriptor < 0)
        return errno == EISDIR || errno == ENOTDIR ? fail_damaged(self) : fail_to_write(self);
    const bool is_copied = copy_content(self, size, descriptor);
    return (close(descriptor) == 0 || fail_to_write(self)) && is_copied;
}

static bool write_link(const struct extraction *self, const char *path, const char *member)
{
    char *target = host_path(self, member);
    const bool is_linked = target && (link(target, path) == 0 || errno != ENOSPC || fail_to_write(self));
    free(target);
    return is_linked;
}

static void replace_text(char **text, struct span bytes)
{
    free(*text);
    *text = bytes.size ? copy_bytes(bytes.data, bytes.size) : NULL;
}

/* Records of the form "LENGTH KEY=VALUE\n". */
static void read_attributes(struct extraction *self, const char *records, size_t size)
{
    for (const char *at = records, *const end = records + size; at < end;) {
        char *key;
        const unsigned long length = strtoul(at, &key, 10);
        if (length > (size_t)(end - at) || key + 1 >= at + length)
            return;
        const struct span pair = {(const uint8_t *)key, (size_t)(at + length - 1 - key)};
        if (span_starts_with(pair, span_of_string(" path=")))
            replace_text(&self->long_name, span_from(pair, strlen(" path=")));
        else if (span_starts_with(pair, span_of_string(" linkpath=")))
            replace_text(&self->long_link, span_from(pair, strlen(" linkpath=")));
        else if (span_starts_with(pair, span_of_string(" size=")))
            self->long_size = strtoull(key + strlen(" size="), NULL, 10);
        at += length;
    }
}

static bool read_preamble(struct extraction *self, const struct tar_header *header)
{
    if (header->size > MAX_ATTRIBUTES_SIZE)
        return fail_damaged(self);
    const size_t size = (size_t)header->size;
    if (!read_chunk(self, size + tar_padding(size)))
        return false;
    self->chunk.size = size;
    if (header->type == TAR_EXTENDED)
        read_attributes(self, buffer_string(&self->chunk), size);
    else
        replace_text(header->type == TAR_LONG_NAME ? &self->long_name : &self->long_link,
                     buffer_span(&self->chunk));
    return true;
}

static bool write_member(struct extraction *self, const struct tar_header *header)
{
    char *path = host_path(self, self->long_name ? self->long_name : header->name);
    bool ok = path != NULL;
    if (ok && (header->type == TAR_FILE || header->type == TAR_HARD_LINK))
        make_parents(self, path);
    if (ok && header->type == TAR_HARD_LINK)
        ok = write_link(self, path, self->long_link ? self->long_link : header->link);
    ok = ok && (header->type == TAR_FILE ? write_file(self, path, header->size)
                                         : copy_content(self, header->size, -1));
    free(path);
    replace_text(&self->long_name, (struct span){0});
    replace_text(&self->long_link, (struct span){0});
    self->long_size = 0;
    return ok;
}

/* The compressed stream's checksum comes after tar's own end. */
static bool read_trailer(struct extraction *self)
{
    self->chunk.size = 0;
    uint8_t *room = buffer_extend(&self->chunk, CHUNK_SIZE);
    for (size_t size = 0; size < MAX_TRAILER_SIZE && input_read(self->input, room, CHUNK_SIZE);)
        size += CHUNK_SIZE;
    return input_is_done(self->input) || fail_damaged(self);
}

static bool extract_members(struct extraction *self)
{
    static const uint8_t end_block[TAR_BLOCK_SIZE];
    while (read_chunk(self, TAR_BLOCK_SIZE)) {
        struct tar_header header;
        if (span_equals(buffer_span(&self->chunk), (struct span){end_block, sizeof end_block}))
            return read_trailer(self);
        if (!tar_header_decode(buffer_span(&self->chunk), &header))
            return fail_damaged(self);
        const bool is_preamble =
            header.type == TAR_EXTENDED || header.type == TAR_LONG_NAME || header.type == TAR_LONG_LINK;
        if (!is_preamble && self->long_size)
            header.size = self->long_size;
        if (++self->entries > MAX_ENTRIES || header.size > MAX_TOTAL_SIZE - self->total_size)
            return fail(self->error, "%s is refused: it holds more than %d files or %d GB", self->name,
                        MAX_ENTRIES, (int)(MAX_TOTAL_SIZE >> 30));
        self->total_size += header.size;
        if (!(is_preamble ? read_preamble(self, &header) : write_member(self, &header)))
            return false;
    }
    return false;
}

bool extract_tar_file(struct input *input, const char *name, const char *folder, struct error *error)
{
    struct extraction self = {.input = input, .name = name, .folder = folder, .error = error};
    const bool ok = extract_members(&self);
    free(self.long_name);
    free(self.long_link);
    buffer_deinit(&self.chunk);
    return ok;
}

#include "archive/tar.h"

#include <stdio.h>

struct block {
    char name[TAR_NAME_SIZE], mode[8], owner[8], group[8], size[12], time[12], checksum[8], type;
    char link[TAR_NAME_SIZE], magic[6], version[2], owner_name[32], group_name[32], major[8], minor[8];
    char prefix[TAR_PREFIX_SIZE], unused[12];
};

_Static_assert(sizeof(struct block) == TAR_BLOCK_SIZE, "a header fills one block");

enum {
    BINARY_NUMBER = 0x80,
};

static bool decode_number(const char *field, size_t size, uint64_t *number)
{
    const uint8_t *at = (const uint8_t *)field, *const end = at + size;
    *number = 0;
    if (*at == BINARY_NUMBER) {
        while (++at < end && *number >> 55 == 0)
            *number = *number << 8 | *at;
        return at == end;
    }
    while (at < end && *at == ' ')
        at++;
    for (; at < end && *at >= '0' && *at <= '7'; at++)
        *number = *number << 3 | (*at & 7U);
    return at == end || *at == ' ' || *at == 0;
}

static void encode_number(char *field, size_t size, uint64_t number)
{
    const bool is_octal = number >> 3 * (size - 1) == 0;
    memset(field, 0, size);
    for (size_t i = size - is_octal; i--; number >>= is_octal ? 3 : 8)
        field[i] = (char)(is_octal ? '0' + (number & 7) : number & 0xff);
    if (!is_octal)
        field[0] = (char)BINARY_NUMBER;
}

static uint64_t checksum_of(struct block block)
{
    memset(block.checksum, ' ', sizeof block.checksum);
    uint64_t sum = 0;
    for (size_t i = 0; i < sizeof block; i++)
        sum += ((const uint8_t *)&block)[i];
    return sum;
}

bool tar_header_decode(struct span block, struct tar_header *header)
{
    struct block fields;
    uint64_t checksum;
    if (block.size < sizeof fields)
        return false;
    memcpy(&fields, block.data, sizeof fields);
    if (memcmp(fields.magic, "ustar", 5) != 0 ||
        !decode_number(fields.checksum, sizeof fields.checksum, &checksum) ||
        checksum != checksum_of(fields) || !decode_number(fields.size, sizeof fields.size, &header->size))
        return false;
    const bool has_prefix = !fields.magic[5] && fields.prefix[0]; /* GNU keeps other things there */
    snprintf(header->name, sizeof header->name, "%.*s%s%.*s", has_prefix ? TAR_PREFIX_SIZE : 0, fields.prefix,
             has_prefix ? "/" : "", TAR_NAME_SIZE, fields.name);
    snprintf(header->link, sizeof header->link, "%.*s", TAR_NAME_SIZE, fields.link);
    header->type = (char)(fields.type ? fields.type : TAR_FILE);
    return true;
}

void tar_header_encode(const char *name, uint64_t size, uint8_t block[TAR_BLOCK_SIZE])
{
    struct block fields = {.type = TAR_FILE, .magic = "ustar", .version = {'0', '0'}};
    memcpy(fields.name, name, strnlen(name, sizeof fields.name));
    encode_number(fields.mode, sizeof fields.mode, 0644);
    encode_number(fields.owner, sizeof fields.owner, 0);
    encode_number(fields.group, sizeof fields.group, 0);
    encode_number(fields.size, sizeof fields.size, size);
    encode_number(fields.time, sizeof fields.time, 0);
    encode_number(fields.checksum, sizeof fields.checksum, checksum_of(fields));
    memcpy(block, &fields, sizeof fields);
}

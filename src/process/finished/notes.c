#include "process/finished/notes.h"

#include "perfdata/format.h"

/* All numbers here are in users' files: never change them. */
enum note_flag {
    NOTE_LACKS_LINK_REGISTER = 1 << 0,
    NOTE_HAS_SNAPSHOT = 1 << 1,
    NOTE_SNAPSHOT_IS_FULL = 1 << 2,
    NOTE_LACKS_SNAPSHOT = 1 << 3,
};

/* The low bits of a frame's first number. */
enum {
    ENTRY_IS_LONG = 1 << 0,
    ENTRY_IS_INTERRUPTED = 1 << 1, /* of a long one */
    ENTRY_CODE_SHIFT = 2,
};

enum {
    DISTANCE_UNIT = 4,
    USUAL_ALIGNMENT = 16, /* so that the size of the raw data, which parts them from the chain, varies less */
    MAX_ENTRY_SIZE = 2 + 10,
    MAX_NUMBER_SIZE = 10,
    MAX_SNAPSHOT_OVERHEAD = 1 + 3 + 7, /* its ABI, its size, and padding */
};

/* By code. The first also stands for any that is unknown. A new source or runtime goes last. */
static const char *const source_names[] = {
    "chain",        "sample",  "lbr",      "lr",        "signal",    "cfi",     "sframe",    "pclntab",
    "plt",          "exidx",   "analysis", "fp",        "stitch",    "libc",    "retpoline", "coroutines",
    "other-stacks", "go",      "c++",      "longjmp",   "v8",        "hotspot", "dotnet",    "luajit",
    "cpython",      "no-vdso", "blocked",  "millicode", "realigned",
};

static void fill_codes(struct source_codes *codes)
{
    memset(codes->via_of_code, SOURCE_KERNEL_CHAIN, sizeof codes->via_of_code);
    for (uint8_t via = 0; via < via_count(); via++) {
        for (size_t code = 0; code < COUNT_OF(source_names); code++) {
            if (strcmp(via_name(via), source_names[code]) == 0) {
                codes->code_of_via[via] = (uint8_t)code;
                codes->via_of_code[code] = via;
            }
        }
    }
    codes->is_filled = true;
}

/* As ULEB128. Returns its end. */
static ALWAYS_INLINE uint8_t *put_number(uint8_t *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    return at;
}

/* Outermost first, and with no count ahead: the frames that samples share then follow those of the chain, and
 * compress with them. */
static void append_frames(const struct source_codes *codes, const struct frame *frames, size_t count,
                          const struct module *blamed, struct buffer *out)
{
    size_t blamed_number = blamed ? count : 0;
    while (blamed_number && frames[blamed_number - 1].module != blamed)
        blamed_number--;
    uint8_t *at = put_number(buffer_extend(out, (count + 1) * MAX_ENTRY_SIZE), blamed_number);
    uint64_t outer_sp = 0;
    unsigned outer_head = 0;
    for (const struct frame *frame = frames + count; frame > frames;) {
        frame--;
        const unsigned head = (unsigned)codes->code_of_via[frame->via] << ENTRY_CODE_SHIFT | ENTRY_IS_LONG |
                              (frame->kind == FRAME_INTERRUPTED ? ENTRY_IS_INTERRUPTED : 0);
        const uint64_t distance = frame->kind == FRAME_GAP ? 0 : outer_sp ? outer_sp - frame->sp : frame->sp;
        if (head == outer_head && distance && distance % DISTANCE_UNIT == 0)
            at = put_number(at, distance / DISTANCE_UNIT * 2);
        else
            at = put_number(put_number(at, head), distance);
        outer_head = head;
        outer_sp = frame->kind == FRAME_GAP ? outer_sp : frame->sp;
    }
    *at++ = 0;
    out->size = (size_t)(at - out->data);
}

/* Returns its flags. */
static uint8_t append_snapshot(const struct kept_snapshot *kept, size_t room, struct buffer *out)
{
    if (room < kept->registers.size + MAX_SNAPSHOT_OVERHEAD)
        return NOTE_LACKS_SNAPSHOT;
    const size_t size = MIN(kept->stack.size, room - kept->registers.size - MAX_SNAPSHOT_OVERHEAD);
    uint8_t head[1 + MAX_NUMBER_SIZE] = {(uint8_t)kept->abi};
    buffer_append(out, head, (size_t)(put_number(head + 1, size) - head));
    buffer_append(out, kept->registers.data, kept->registers.size);
    buffer_append(out, kept->stack.data, size);
    return NOTE_HAS_SNAPSHOT | (kept->is_full || size < kept->stack.size ? NOTE_SNAPSHOT_IS_FULL : 0);
}

void notes_encode(struct source_codes *codes, const struct unwound *unwound, const struct kept_snapshot *kept,
                  size_t offset, size_t room, struct buffer *out)
{
    if (UNLIKELY(!codes->is_filled))
        fill_codes(codes);
    const size_t start = out->size, end = start + room / 8 * 8 - NOTES_TAIL_SIZE;
    size_t first = 0;
    while (first < unwound->count && unwound->frames[first].in_kernel)
        first++;
    buffer_append_char(out, (char)((unwound->lacks_link_register ? NOTE_LACKS_LINK_REGISTER : 0) |
                                   (unwound->lacks_snapshot ? NOTE_LACKS_SNAPSHOT : 0)));
    const bool has_frames = first < unwound->count;
    if (has_frames)
        append_frames(codes, unwound->frames + first, unwound->count - first, unwound->blamed, out);
    if (!has_frames || out->size > end) {
        out->size = start + 1;
        buffer_fill(out, 0, 2);
    }
    if (kept->abi) {
        const uint8_t flags = append_snapshot(kept, end - out->size, out);
        out->data[start] |= flags;
    }
    buffer_fill(out, 0, MIN((start - out->size) % USUAL_ALIGNMENT, end - out->size));
    uint8_t *tail = buffer_extend(out, NOTES_TAIL_SIZE);
    tail[0] = (uint8_t)offset;
    tail[1] = (uint8_t)(offset >> 8);
    memcpy(tail + 2, NOTES_SIGNATURE, sizeof NOTES_SIGNATURE - 1);
    tail[NOTES_TAIL_SIZE - 1] = NOTES_VERSION;
}

static struct kept_snapshot take_snapshot(struct cursor *notes, const struct event *event, uint8_t flags)
{
    const uint8_t abi = cursor_u8(notes);
    const uint64_t size = cursor_uleb128(notes);
    struct kept_snapshot kept = {.abi = (enum register_abi)abi, .is_full = flags & NOTE_SNAPSHOT_IS_FULL};
    kept.registers = cursor_take_array(notes, event->user_register_count, sizeof(uint64_t));
    kept.stack = cursor_take(notes, size);
    return notes->failed || abi > REGISTER_ABI_64 ? (struct kept_snapshot){0} : kept;
}

/* Up to and with the zero that ends them. Returns their count. */
static size_t skip_frames(struct cursor *notes)
{
    size_t count = 0;
    for (uint64_t number; (number = cursor_uleb128(notes)); count++)
        if (number & ENTRY_IS_LONG)
            cursor_uleb128(notes);
    return count;
}

static void apply_frames(const struct source_codes *codes, struct cursor notes, struct frame *frames,
                         size_t count)
{
    uint64_t sp = 0, head = 0;
    for (struct frame *frame = frames + count; frame > frames;) {
        frame--;
        const uint64_t number = cursor_uleb128(&notes);
        const uint64_t distance =
            number & ENTRY_IS_LONG ? cursor_uleb128(&notes) : number / 2 * DISTANCE_UNIT;
        head = number & ENTRY_IS_LONG ? number : head;
        frame->via = codes->via_of_code[MIN(head >> ENTRY_CODE_SHIFT, SOURCE_CODE_LIMIT - 1)];
        if (frame->kind == FRAME_GAP)
            continue;
        frame->sp = sp = sp ? sp - distance : distance;
        if (head & ENTRY_IS_INTERRUPTED && frame->kind == FRAME_CALLING) {
            frame->kind = FRAME_INTERRUPTED;
            frame->address--;
            frame->offset--;
        }
    }
}

struct kept_snapshot notes_apply(struct source_codes *codes, const struct sample *sample,
                                 struct frame *frames, size_t count, struct unwound *result)
{
    if (UNLIKELY(!codes->is_filled))
        fill_codes(codes);
    struct cursor notes = cursor_over(sample->notes, false);
    const uint8_t flags = cursor_u8(&notes);
    const uint64_t blamed_number = cursor_uleb128(&notes);
    result->lacks_link_register = flags & NOTE_LACKS_LINK_REGISTER;
    result->lacks_snapshot = flags & NOTE_LACKS_SNAPSHOT;
    const struct cursor entries = notes;
    const size_t described = skip_frames(&notes);
    if (described && described != count)
        return (struct kept_snapshot){0};
    apply_frames(codes, entries, frames, described);
    if (blamed_number && blamed_number <= described)
        result->blamed = frames[blamed_number - 1].module;
    return flags & NOTE_HAS_SNAPSHOT ? take_snapshot(&notes, sample->event, flags)
                                     : (struct kept_snapshot){0};
}

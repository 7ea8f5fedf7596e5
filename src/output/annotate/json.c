#include "output/annotate/annotate.h"
#include "output/source_text.h"

#include <inttypes.h>

static void write_instruction(const struct listing *listing, const struct listed_instruction *instruction,
                              struct json *json)
{
    char *address = format_string("0x%" PRIx64, instruction->address); /* as a number it would lose digits */
    json_begin_object(json, NULL);
    json_string(json, "address", address);
    free(address);
    json_string(json, "text", instruction->text);
    json_unsigned(json, "self", instruction->self);
    json_unsigned(json, "total", instruction->total);
    json_begin_array(json, "frames");
    for (size_t i = 0; i < instruction->frame_count; i++) {
        const struct source_frame *frame = &instruction->frames[i];
        json_begin_object(json, NULL);
        json_string(json, "function",
                    i + 1 < instruction->frame_count ? frame->function : listing->function->name);
        json_string(json, "file", frame->file);
        json_unsigned(json, "line", frame->line);
        json_end_object(json);
    }
    json_end_array(json);
    json_begin_array(json, "callees");
    array_for_each (callee, &instruction->callees) {
        json_begin_object(json, NULL);
        json_string(json, "function", callee->function);
        json_unsigned(json, "weight", callee->weight);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static void write_file(const struct listed_file *file, struct json *json)
{
    static const char *const states[] = {
        [SOURCE_MISSING] = "missing",       [SOURCE_DIFFERS] = "differs",   [SOURCE_NEWER] = "newer",
        [SOURCE_UNVERIFIED] = "unverified", [SOURCE_VERIFIED] = "verified",
    };
    json_begin_object(json, NULL);
    json_string(json, "path", file->path);
    json_string(json, "found_at", file->source.found_at);
    json_string(json, "state", states[file->source.state]);
    json_begin_array(json, "lines");
    struct buffer text = {0};
    array_for_each (line, &file->lines) {
        const char *source = source_file_line(&file->source, line->number);
        text.size = 0;
        append_source_text(&text, source ? source : "", LISTING_TAB_WIDTH);
        json_begin_object(json, NULL);
        json_unsigned(json, "line", line->number);
        json_string(json, "text", source ? buffer_string(&text) : NULL);
        json_unsigned(json, "self", line->self);
        json_unsigned(json, "total", line->total);
        json_end_object(json);
    }
    buffer_deinit(&text);
    json_end_array(json);
    json_end_object(json);
}

void listing_write_json(const struct listing *listing, struct json *json)
{
    const struct sampled_function *function = listing->function;
    json_begin_object(json, NULL);
    json_string(json, "function", function->name);
    json_string(json, "binary", function->frame->binary->path);
    json_unsigned(json, "samples", function->samples);
    json_unsigned(json, "self", function->self);
    json_unsigned(json, "total", function->total);
    json_begin_array(json, "files");
    array_for_each (file, &listing->files)
        write_file(file, json);
    json_end_array(json);
    json_begin_array(json, "instructions");
    array_for_each (instruction, &listing->instructions)
        write_instruction(listing, instruction, json);
    json_end_array(json);
    json_end_object(json);
}

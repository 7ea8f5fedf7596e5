#include "output/json.h"
#include "output/doctor/advice.h"
#include "output/summary.h"

enum {
    FORMAT_VERSION = 1,
};

static void write_build_id(struct json *json, const char *key, const struct build_id *id)
{
    json_string(json, key, id && id->size ? build_id_format(id).hex : NULL);
}

static void write_ends(struct json *json, const struct resolver_summary *summary)
{
    static const char *const words[END_COUNT] = {
        [END_ROOT] = "root",
        [END_TRUNCATED] = "truncated",
        [END_BINARY_MISSING] = "binary_missing",
        [END_BUILD_ID_MISMATCH] = "build_id_mismatch",
        [END_NO_RULE] = "no_rule",
        [END_BAD_MEMORY] = "bad_memory",
        [END_BROKEN_CHAIN] = "broken_chain",
        [END_FRAME_LAYOUT] = "frame_layout",
        [END_DEPTH_LIMIT] = "depth_limit",
        [END_KERNEL_LIMIT] = "kernel_limit",
        [END_NOT_RECORDED] = "not_recorded",
        [END_LBR] = "lbr",
        [END_STACK_SWITCH] = "stack_switch",
        [END_UNTOUCHED_PAGE] = "untouched_page",
    };
    json_begin_object(json, "ends");
    for (size_t end = 0; end < END_COUNT; end++)
        json_unsigned(json, words[end], summary->ends[end]);
    json_end_object(json);
}

static void write_frames_via(struct json *json, const struct diagnosis *diagnosis)
{
    json_begin_object(json, "frames_via");
    for (uint8_t via = 0; via < via_count(); via++)
        if (diagnosis->frames_via[via])
            json_unsigned(json, via_name(via), diagnosis->frames_via[via]);
    json_end_object(json);
}

static void write_finding(struct json *json, const struct doctor_report *report,
                          const struct finding *finding)
{
    struct advice advice;
    advice_init(&advice, report, finding);
    json_begin_object(json, NULL);
    json_string(json, "problem", advice.word);
    json_string(json, "binary", finding->binary ? finding->binary->recorded.path : NULL);
    json_unsigned(json, "samples", finding->samples);
    json_fraction(json, "share", percent_of(finding->samples, finding_whole(report, finding)) / 100);
    json_string(json, "title", advice.title);
    json_string(json, "detail", advice.detail);
    json_begin_array(json, "remedies");
    array_for_each (remedy, &advice.remedies)
        json_string(json, NULL, remedy->text);
    json_end_array(json);
    json_begin_array(json, "remedy_words");
    array_for_each (remedy, &advice.remedies)
        json_string(json, NULL, remedy->word);
    json_end_array(json);
    if (finding->problem == PROBLEM_TRUNCATED) {
        const struct snapshot_advice *snapshots = &report->diagnosis->snapshots;
        json_unsigned(json, "recorded_snapshot_size", snapshots->recorded_size);
        json_unsigned(json, "advised_snapshot_size", MAX(snapshots->size, snapshots->recorded_size));
    }
    json_end_object(json);
    advice_deinit(&advice);
}

static void write_trail(struct json *json, const struct trail *trail)
{
    for (size_t i = 0; i < trail->attempts.count; i++) {
        const struct attempt *attempt = &trail->attempts.items[i];
        json_begin_object(json, NULL);
        json_string(json, "for", purpose_word(trail->purpose));
        json_string(json, "place", attempt->place);
        json_string(json, "result", verdict_word(attempt->verdict));
        if (attempt->build_id.size)
            write_build_id(json, "build_id", &attempt->build_id);
        json_end_object(json);
    }
}

static void write_binary(struct json *json, const struct binary_use *use)
{
    const struct binary *binary = use->binary;
    const struct attempt *code = trail_taken(binary_trail(binary, TRAIL_CODE));
    const struct attempt *debug = trail_taken(binary_trail(binary, TRAIL_DEBUG));
    const struct attempt *found = code ? code : trail_mismatch(binary_trail(binary, TRAIL_CODE));
    json_begin_object(json, NULL);
    json_string(json, "path", binary->recorded.path);
    json_string(json, "state", binary_use_state(use));
    write_build_id(json, "build_id", &binary->recorded.build_id);
    write_build_id(json, "found_build_id", found ? &found->build_id : NULL);
    json_string(json, "file", code ? code->place : NULL);
    json_string(json, "debug_file", debug ? debug->place : NULL);
    json_unsigned(json, "samples", use->samples);
    json_unsigned(json, "unnamed_samples", use->unnamed_samples);
    json_begin_array(json, "looked");
    for (size_t trail = 0; trail < TRAIL_FIRST_COMPANION; trail++)
        write_trail(json, binary_trail(binary, trail));
    json_end_array(json);
    json_end_object(json);
}

void doctor_write_json(const struct doctor_report *report, struct buffer *out)
{
    const struct resolver_summary *summary = resolver_summary(report->resolver);
    const struct diagnosis *diagnosis = report->diagnosis;
    struct json json = {.out = out, .is_indented = true};
    json_begin_object(&json, NULL);
    json_unsigned(&json, "version", FORMAT_VERSION);
    json_string(&json, "arch",
                summary->arch ? arch_name(summary->arch)
                              : resolver_recording(report->resolver)->machine_name);
    json_bool(&json, "finished", !summary->is_cut);
    json_unsigned(&json, "samples", summary->sample_records);
    json_unsigned(&json, "lost", summary->lost);
    json_unsigned(&json, "stacks", summary->samples);
    write_ends(&json, summary);
    json_unsigned(&json, "with_gap", summary->with_gap);
    json_unsigned(&json, "stitched", summary->stitched);
    write_frames_via(&json, diagnosis);
    json_begin_array(&json, "findings");
    for (size_t i = 0; i < diagnosis->findings.count; i++)
        write_finding(&json, report, &diagnosis->findings.items[i]);
    json_end_array(&json);
    json_begin_array(&json, "binaries");
    for (size_t i = 0; i < diagnosis->binaries.count; i++)
        write_binary(&json, &diagnosis->binaries.items[i]);
    json_end_array(&json);
    json_end_object(&json);
    buffer_append_char(out, '\n');
}

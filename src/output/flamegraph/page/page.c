/* Fills the slots of assets/page/page.html. Whatever comes from the recording goes in as JSON, which
 * assets/page/model/data.js describes; the page's scripts only ever show it as text. */
#include "output/flamegraph/page/page.h"

#include "output/flamegraph/assets.h"
#include "output/flamegraph/page/packed.h"

static void write_fact(struct json *json, const struct flame_profile *profile, struct flame_fact fact)
{
    static const char *const grades[] = {
        [GRADE_NONE] = "", [GRADE_GOOD] = "good", [GRADE_POOR] = "poor", [GRADE_BAD] = "bad"};
    json_begin_object(json, NULL);
    json_string(json, "text", flame_text(profile, fact.text));
    json_string(json, "grade", grades[fact.grade]);
    json_end_object(json);
}

static void write_measure(struct json *json, const struct flame_profile *profile,
                          const struct flame_measure *measure)
{
    json_begin_object(json, NULL);
    json_string(json, "key", measure->key);
    json_string(json, "label", measure->label);
    json_string(json, "noun", flame_text(profile, measure->noun));
    json_string(json, "unit", measure->unit);
    json_unsigned(json, "scale", profile->scale);
    json_begin_array(json, "series");
    for (unsigned series = 0; series < SERIES_COUNT; series++)
        if (measure->series >> series & 1)
            json_unsigned(json, NULL, series);
    json_end_array(json);
    json_end_object(json);
}

static void write_about(struct json *json, const struct flame_profile *profile)
{
    json_begin_object(json, "about");
    json_string(json, "title", flame_text(profile, profile->title));
    json_string(json, "command", flame_text(profile, profile->command));
    json_begin_array(json, "facts");
    array_for_each (fact, &profile->facts)
        write_fact(json, profile, *fact);
    if (profile->machine)
        write_fact(json, profile, (struct flame_fact){profile->machine, GRADE_NONE});
    json_end_array(json);
    json_begin_array(json, "measures");
    array_for_each (measure, &profile->measures)
        write_measure(json, profile, measure);
    json_end_array(json);
    json_unsigned(json, "firstMeasure", profile->first_measure);
    json_bool(json, "isClock", profile->is_clock);
    json_end_object(json);
}

static void write_verdicts(struct json *json, const struct flame_profile *profile)
{
    json_begin_array(json, "verdicts");
    array_for_each (verdict, &profile->verdicts) {
        json_begin_array(json, NULL);
        json_unsigned(json, NULL, verdict->words);
        json_bool(json, NULL, verdict->is_self_significant);
        json_bool(json, NULL, verdict->is_total_significant);
        json_bool(json, NULL, verdict->is_clear);
        json_end_array(json);
    }
    json_end_array(json);
}

static void write_functions(struct json *json, const struct flame_profile *profile, struct sink *sink)
{
    json_begin_array(json, "functions");
    for (uint32_t i = 0; i < profile->functions.keys.count && sink_drain(sink); i++) {
        const struct flame_function *function = flame_function(profile, i);
        json_begin_array(json, NULL);
        json_unsigned(json, NULL, function->name);
        json_unsigned(json, NULL, function->short_name);
        json_unsigned(json, NULL, function->binary);
        json_string(json, NULL, flame_kind_name(function->kind));
        json_bool(json, NULL, function->is_inferred);
        json_end_array(json);
    }
    json_end_array(json);
}

static void write_names(struct json *json, const struct flame_profile *profile, struct sink *sink)
{
    json_begin_array(json, "texts");
    for (uint32_t i = 0; i < profile->texts.table.keys.count && sink_drain(sink); i++)
        json_string(json, NULL, flame_text(profile, i));
    json_end_array(json);
    write_functions(json, profile, sink);

    json_begin_array(json, "frames");
    for (uint32_t i = 0; i < profile->frames.keys.count && sink_drain(sink); i++) {
        const struct flame_frame *frame = flame_frame(profile, i);
        json_unsigned(json, NULL, frame->function);
        json_unsigned(json, NULL, frame->file);
        json_unsigned(json, NULL, frame->line);
    }
    json_end_array(json);

    json_begin_array(json, "threads");
    for (uint32_t i = 0; i < profile->threads.keys.count; i++) {
        const struct flame_thread *thread = interned(&profile->threads, i);
        json_begin_array(json, NULL);
        json_unsigned(json, NULL, thread->name);
        json_unsigned(json, NULL, (uint32_t)thread->tid);
        json_end_array(json);
    }
    json_end_array(json);
}

/* Copies the page up to `slot`, and returns what follows it. */
static const char *copy_up_to(struct buffer *out, const char *page, const char *slot)
{
    const char *found = strstr(page, slot);
    buffer_append(out, page, (size_t)(found - page));
    return found + strlen(slot);
}

void page_write(struct flame_profile *profile, const struct page_extras *extras, struct sink *sink)
{
    struct buffer *out = &sink->buffer;
    const char *page = copy_up_to(out, (const char *)asset_page_html, "/* STYLE */");
    buffer_append_string(out, (const char *)asset_page_css);

    page = copy_up_to(out, page, "/* PROFILE */");
    struct json json = {.out = out};
    json_begin_object(&json, NULL);
    write_about(&json, profile);
    json_begin_array(&json, "findings");
    if (extras->findings)
        findings_write(extras->findings, &json);
    json_end_array(&json);
    json_begin_array(&json, "excerpts");
    if (extras->excerpts)
        excerpts_write(extras->excerpts, &json);
    json_end_array(&json);
    write_verdicts(&json, profile);
    packed_write(profile, &json, sink);
    write_names(&json, profile, sink); /* frames are named as their stacks are made */
    json_end_object(&json);

    page = copy_up_to(out, page, "/* SCRIPTS */");
    buffer_append_string(out, (const char *)asset_page_js);
    buffer_append_string(out, page);
}

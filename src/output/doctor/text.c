#include "output/doctor/advice.h"
#include "output/summary.h"
#include "perfdata/waits.h"

enum {
    WIDTH = 100,
    MARGIN = 8, /* holds a share */
    LABEL_WIDTH = 8,
    STATE_WIDTH = 12,
    VIA_WIDTH = 15,
    MAX_EMPTY_PLACES = 3,
    MAX_FINDINGS = 15,
    MAX_BINARIES = 25,
};

struct page {
    const struct doctor_report *report;
    struct buffer *out;
    bool is_styled;
    struct table *shown_trails;
};

static void append_style(const struct page *page, const char *code)
{
    if (page->is_styled)
        buffer_printf(page->out, "\033[%sm", code);
}

static void append_share(const struct page *page, uint64_t part, uint64_t whole)
{
    struct buffer share = {0};
    summary_append_share(&share, part, whole);
    buffer_printf(page->out, "%*s  ", MARGIN - 2, buffer_string(&share));
    buffer_deinit(&share);
}

/* From column `indent`, which the line has reached. An option stays on one line with its argument. */
static void append_paragraph(const struct page *page, size_t indent, const char *text)
{
    struct buffer safe = {0};
    buffer_append_printable(&safe, text);
    size_t column = indent;
    for (const char *word = buffer_string(&safe); *word;) {
        size_t length = strcspn(word, " ");
        if (word[0] == '-' && word[length] && word[length + 1] != '-')
            length += 1 + strcspn(word + length + 1, " ");
        if (column > indent && column + 1 + length > WIDTH) {
            buffer_append_char(page->out, '\n');
            buffer_fill(page->out, ' ', column = indent);
        } else if (column > indent) {
            buffer_append_char(page->out, ' ');
            column++;
        }
        buffer_append(page->out, word, length);
        column += length;
        word += length + (word[length] == ' ');
    }
    buffer_append_char(page->out, '\n');
    buffer_deinit(&safe);
}

static void append_label(const struct page *page, const char *label)
{
    buffer_printf(page->out, "%*s%-*s", MARGIN, "", LABEL_WIDTH, label);
}

static void append_build_id(const struct page *page, const char *label, const struct build_id *id)
{
    if (id->size) {
        append_label(page, label);
        buffer_printf(page->out, "build-id %s\n", build_id_format(id).hex);
    }
}

/* Every place that had a file, and the first few that had none. */
static void append_trail(const struct page *page, const struct trail *trail)
{
    size_t empty_places = 0;
    for (size_t i = 0; trail && i < trail->attempts.count; i++) {
        const struct attempt *attempt = &trail->attempts.items[i];
        const bool is_empty = attempt->verdict == VERDICT_ABSENT;
        if (is_empty && ++empty_places > MAX_EMPTY_PLACES)
            continue;
        append_label(page, i ? "" : "Looked");
        buffer_append_printable(page->out, attempt->place);
        if (!is_empty)
            buffer_printf(page->out, " (%s)", verdict_text(attempt->verdict));
        buffer_append_char(page->out, '\n');
    }
    if (empty_places > MAX_EMPTY_PLACES) {
        append_label(page, "");
        buffer_printf(page->out, "and %zu more, which --json lists\n", empty_places - MAX_EMPTY_PLACES);
    }
}

static void append_finding(const struct page *page, const struct finding *finding)
{
    struct advice advice;
    advice_init(&advice, page->report, finding);
    buffer_append_char(page->out, '\n');
    append_style(page, "1");
    append_share(page, finding->samples, finding_whole(page->report, finding));
    buffer_append_printable(page->out, advice.title);
    append_style(page, "0");
    buffer_append_char(page->out, '\n');
    if (advice.detail) {
        buffer_fill(page->out, ' ', MARGIN);
        append_paragraph(page, MARGIN, advice.detail);
    }
    append_build_id(page, "Wanted", &advice.wanted);
    append_build_id(page, "Found", &advice.found);
    if (!table_get(page->shown_trails, (uintptr_t)advice.trail))
        append_trail(page, advice.trail);
    table_put(page->shown_trails, (uintptr_t)advice.trail, true);
    for (size_t i = 0; i < advice.remedies.count; i++) {
        append_label(page, i ? "or" : "Fix");
        append_paragraph(page, MARGIN + LABEL_WIDTH, advice.remedies.items[i].text);
    }
    if (!advice.remedies.count)
        buffer_printf(page->out, "%*sNo remedy is known.\n", MARGIN, "");
    advice_deinit(&advice);
}

static void append_rest(const struct page *page, size_t count, size_t shown)
{
    if (count > shown)
        buffer_printf(page->out, "\n%*sand %zu more, which --json lists\n", MARGIN, "", count - shown);
}

static void append_findings(const struct page *page)
{
    const struct diagnosis *diagnosis = page->report->diagnosis;
    if (diagnosis->findings.count)
        buffer_append_string(page->out,
                             "\nWhat to mend, most costly first, with the share of samples affected:\n");
    else if (resolver_summary(page->report->resolver)->samples)
        buffer_append_string(page->out, "\nThere is nothing to mend.\n");
    for (size_t i = 0; i < MIN(diagnosis->findings.count, MAX_FINDINGS); i++)
        append_finding(page, &diagnosis->findings.items[i]);
    append_rest(page, diagnosis->findings.count, MAX_FINDINGS);
}

static void append_source(const struct page *page, const struct binary *binary, size_t trail,
                          const char *label)
{
    const struct attempt *taken = trail_taken(binary_trail(binary, trail));
    if (!taken || (trail == TRAIL_CODE && is_at_recorded_path(binary, taken)))
        return;
    buffer_printf(page->out, "%*s  %s ", MARGIN + STATE_WIDTH, "", label);
    buffer_append_printable(page->out, taken->place);
    buffer_append_char(page->out, '\n');
}

static void append_binary(const struct page *page, const struct binary_use *use)
{
    const struct binary *binary = use->binary;
    append_share(page, use->samples, resolver_summary(page->report->resolver)->samples);
    buffer_printf(page->out, "%-*s", STATE_WIDTH, binary_use_state(use));
    if (binary->recorded.kind == BINARY_ANONYMOUS)
        buffer_printf(page->out, "generated code of process %d", binary->recorded.pid);
    else
        buffer_append_printable(page->out, binary->recorded.path);
    buffer_append_char(page->out, '\n');
    append_source(page, binary, TRAIL_CODE, "code from ");
    append_source(page, binary, TRAIL_DEBUG, "debug file");
    append_source(page, binary, TRAIL_KALLSYMS, "names from");
}

static void append_binaries(const struct page *page)
{
    const struct diagnosis *diagnosis = page->report->diagnosis;
    if (diagnosis->binaries.count)
        buffer_append_string(page->out, "\nBinaries, with the share of stacks that pass through each:\n\n");
    bool has_unverified = false;
    for (size_t i = 0; i < diagnosis->binaries.count; i++) {
        has_unverified |= binary_state(diagnosis->binaries.items[i].binary) == BINARY_UNVERIFIED;
        if (i < MAX_BINARIES)
            append_binary(page, &diagnosis->binaries.items[i]);
    }
    append_rest(page, diagnosis->binaries.count, MAX_BINARIES);
    if (!has_unverified)
        return;
    buffer_append_char(page->out, '\n');
    append_paragraph(
        page, 0,
        "An unverified file fits what the recording says of it, but there is no build-id to prove that it is "
        "the one that ran. Link with -Wl,--build-id, and record with 'perf record --buildid-mmap' or "
        "'unspool record'.");
}

struct via_total {
    uint8_t via;
    uint64_t frames;
};

static int compare_via_totals(const void *a, const void *b)
{
    const struct via_total *first = a, *second = b;
    return first->frames != second->frames ? COMPARE(second->frames, first->frames)
                                           : COMPARE(first->via, second->via);
}

static void append_frames_via(const struct page *page)
{
    ARRAY(struct via_total) totals = {0};
    uint64_t all = 0;
    for (uint8_t via = 0; via < via_count(); via++) {
        const uint64_t frames = page->report->diagnosis->frames_via[via];
        if (frames)
            array_push(&totals, (struct via_total){via, frames});
        all += frames;
    }
    array_sort(&totals, compare_via_totals);
    if (all)
        buffer_append_string(page->out, "\nWhat gave the frames, with the share and number of each:\n\n");
    array_for_each (total, &totals) {
        append_share(page, total->frames, all);
        buffer_printf(page->out, "%-*s ", VIA_WIDTH, via_name(total->via));
        summary_append_count(page->out, total->frames);
        buffer_append_char(page->out, '\n');
    }
    array_deinit(&totals);
}

static void append_fact(const struct page *page, const char *lead, const char *fact)
{
    if (fact && *fact) {
        buffer_append_string(page->out, lead);
        buffer_append_printable(page->out, fact);
    }
}

static const char *describe_waits(const struct recording *recording)
{
    if (recording_has_wait_role(recording, WAIT_ROLE_SWITCH) ||
        recording_has_wait_role(recording, WAIT_ROLE_WHOLE))
        return "It has waits with their stacks, which --weight off-cpu and --weight wall count.";
    if (recording_has_wait_role(recording, WAIT_ROLE_LOOK))
        return "It has waits, which --weight off-cpu and --weight wall count. Only threads that stayed "
               "blocked for some milliseconds have stacks; for all of them, record as root or with "
               "kernel.perf_event_paranoid=1.";
    return "It has waits, which --weight off-cpu and --weight wall count, but not their stacks: record with "
           "--off-cpu.";
}

static void append_overview(const struct page *page)
{
    const struct recording *recording = resolver_recording(page->report->resolver);
    const struct resolver_summary *summary = resolver_summary(page->report->resolver);
    summary_append_samples(page->out, summary->sample_records);
    append_fact(page, ", ", summary->arch ? arch_name(summary->arch) : recording->machine_name);
    append_fact(page, ", Linux ", recording->kernel_release);
    if (recording->hostname && strcmp(recording->hostname, "(none)") != 0) /* the kernel's word for no name */
        append_fact(page, ", recorded on ", recording->hostname);
    buffer_append_char(page->out, '\n');
    if (summary->samples && summary->samples != summary->sample_records) {
        summary_append_samples(page->out, summary->samples);
        buffer_append_string(page->out, " examined: ");
    }
    if (summary->samples) {
        summary_append_quality(page->out, summary);
        buffer_append_char(page->out, '\n');
    }
    if (recording_has_waits(recording))
        append_paragraph(page, 0, describe_waits(recording));
    if (summary->is_cut)
        append_paragraph(
            page, 0,
            "The recording was not finished, so it may lack its last samples and its build-ids. "
            "Stop the recorder with Ctrl-C or SIGTERM, not SIGKILL, and leave room on the disk.");
    if (!summary->sample_records)
        append_paragraph(
            page, 0,
            "Without samples there are no stacks. The program may have been too short or idle: record for "
            "longer or at a higher rate (-F). In a virtual machine without counters, record -e cpu-clock.");
    else if (!summary->samples)
        append_paragraph(page, 0, "None of them passes the filters.");
}

void doctor_write_text(const struct doctor_report *report, bool is_styled, struct buffer *out)
{
    struct table shown_trails = {0};
    const struct page page = {report, out, is_styled, &shown_trails};
    append_overview(&page);
    append_findings(&page);
    append_binaries(&page);
    append_frames_via(&page);
    table_deinit(&shown_trails);
}

#include "output/doctor/findings.h"

#include "base/intern.h"
#include "output/doctor/advice.h"
#include "output/summary.h"

enum {
    MAX_FINDINGS = 50,
};

/* Recordings that have the same title and build-id share one, in the words of the first. */
struct kept_finding {
    struct advice advice; /* without its trail */
    uint32_t number;
    bool is_of_lost;
    uint64_t samples;
    double cost;
};

struct findings {
    struct examination *examination;
    struct interner keys;
    ARRAY(struct kept_finding) kept;
    uint64_t examined;  /* samples of the open recording */
    uint64_t wholes[2]; /* what shares are of, by `is_of_lost` */
};

struct findings *findings_create(void)
{
    struct findings *findings = allocate(1, sizeof *findings);
    findings->examination = examination_create();
    return findings;
}

void findings_destroy(struct findings *findings)
{
    if (!findings)
        return;
    examination_destroy(findings->examination);
    interner_deinit(&findings->keys);
    array_for_each (kept, &findings->kept)
        advice_deinit(&kept->advice);
    array_deinit(&findings->kept);
    free(findings);
}

void findings_add(struct findings *findings, const struct resolved_sample *sample)
{
    if (sample->sample->event->wait_role == WAIT_ROLE_THREAD_TIME)
        return; /* its stack is that of a recorded sample */
    examination_add(findings->examination, sample);
    findings->examined++;
}

static void keep(struct findings *findings, const struct doctor_report *report, const struct finding *finding)
{
    struct advice advice;
    advice_init(&advice, report, finding);
    advice.trail = NULL;
    char *key = format_string("%s %s", build_id_format(&advice.wanted).hex, advice.title);
    const uint32_t number = intern(&findings->keys, key, strlen(key));
    free(key);
    if (number == findings->kept.count)
        array_push(&findings->kept,
                   (struct kept_finding){advice, number, finding->problem == PROBLEM_LOST, 0, 0});
    else
        advice_deinit(&advice);
    findings->kept.items[number].samples =
        add_weights(findings->kept.items[number].samples, finding->samples);
    findings->kept.items[number].cost += finding->cost;
}

void findings_end_recording(struct findings *findings, const struct resolver *resolver,
                            const struct resolver_options *options)
{
    if (resolver) {
        const struct doctor_report report = {
            resolver, examination_conclude(findings->examination, resolver, NULL), options};
        array_for_each (finding, &report.diagnosis->findings)
            keep(findings, &report, finding);
        findings->wholes[false] += findings->examined;
        findings->wholes[true] = add_weights(
            findings->wholes[true], finding_whole(&report, &(struct finding){.problem = PROBLEM_LOST}));
    }
    findings->examined = 0;
    examination_destroy(findings->examination);
    findings->examination = examination_create();
}

static void write_finding(const struct kept_finding *finding, uint64_t whole, struct json *json)
{
    const struct advice *advice = &finding->advice;
    struct buffer share = {0};
    summary_append_share(&share, finding->samples, whole);
    json_begin_object(json, NULL);
    json_string(json, "share", buffer_string(&share));
    json_string(json, "title", advice->title);
    json_string(json, "detail", advice->detail);
    json_string(json, "buildId", advice->wanted.size ? build_id_format(&advice->wanted).hex : NULL);
    json_begin_array(json, "remedies");
    array_for_each (remedy, &advice->remedies)
        json_string(json, NULL, remedy->text);
    json_end_array(json);
    json_end_object(json);
    buffer_deinit(&share);
}

static int compare_costs(const void *first, const void *second)
{
    const struct kept_finding *a = first, *b = second;
    return a->cost != b->cost ? COMPARE(b->cost, a->cost) : COMPARE(a->number, b->number);
}

void findings_write(const struct findings *findings, struct json *json)
{
    ARRAY(struct kept_finding) sorted = {0};
    array_for_each (kept, &findings->kept)
        array_push(&sorted, *kept);
    array_sort(&sorted, compare_costs);
    for (size_t i = 0; i < MIN(sorted.count, (size_t)MAX_FINDINGS); i++)
        write_finding(&sorted.items[i], findings->wholes[sorted.items[i].is_of_lost], json);
    array_deinit(&sorted);
}

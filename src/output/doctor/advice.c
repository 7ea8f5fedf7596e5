#include "output/doctor/advice.h"

#include "output/doctor/advisers/advisers.h"
#include "profile/tally.h"

void advice_init(struct advice *advice, const struct doctor_report *report, const struct finding *finding)
{
    static const struct {
        const char *word;
        void (*advise)(const struct consultation *consultation);
    } problems[PROBLEM_COUNT] = {
        [PROBLEM_MISSING] = {"binary-missing", advise_missing},
        [PROBLEM_MISMATCH] = {"binary-mismatch", advise_mismatch},
        [PROBLEM_TRUNCATED] = {"truncated", advise_truncated},
        [PROBLEM_NO_RULE] = {"no-rule", advise_no_rule},
        [PROBLEM_BAD_MEMORY] = {"bad-memory", advise_bad_memory},
        [PROBLEM_NO_FRAME_POINTERS] = {"no-frame-pointers", advise_no_frame_pointers},
        [PROBLEM_LEAF_GAP] = {"leaf-gap", advise_leaf_gap},
        [PROBLEM_NO_LINK_REGISTER] = {"no-link-register", advise_no_link_register},
        [PROBLEM_FRAME_LAYOUT] = {"frame-layout", advise_frame_layout},
        [PROBLEM_DEPTH_LIMIT] = {"depth-limit", advise_depth_limit},
        [PROBLEM_KERNEL_LIMIT] = {"kernel-limit", advise_kernel_limit},
        [PROBLEM_LBR] = {"lbr", advise_lbr},
        [PROBLEM_URETPROBE] = {"uretprobe", advise_uretprobe},
        [PROBLEM_NOT_RECORDED] = {"not-recorded", advise_not_recorded},
        [PROBLEM_UNMAPPED] = {"unmapped", advise_unmapped},
        [PROBLEM_STRIPPED] = {"stripped", advise_stripped},
        [PROBLEM_KERNEL_NAMES] = {"kernel-names", advise_kernel_names},
        [PROBLEM_GENERATED_NAMES] = {"jit-names", advise_generated_names},
        [PROBLEM_GENERATED_FRAMES] = {"jit-frames", advise_generated_frames},
        [PROBLEM_LOST] = {"lost", advise_lost},
        [PROBLEM_STACK_SWITCH] = {"stack-switch", advise_stack_switch},
        [PROBLEM_SIGNAL_STACK] = {"signal-stack", advise_signal_stack},
        [PROBLEM_UNTOUCHED_PAGE] = {"untouched-page", advise_untouched_page},
        [PROBLEM_SNAPSHOT_NOT_KEPT] = {"snapshot-not-kept", advise_snapshot_not_kept},
        [PROBLEM_ARCHITECTURE] = {"architecture", advise_architecture},
        [PROBLEM_LOOK] = {"look", advise_look},
    };
    *advice = (struct advice){.word = problems[finding->problem].word};
    const struct consultation consultation = {advice, report, finding,
                                              finding->binary ? &finding->binary->recorded : NULL};
    problems[finding->problem].advise(&consultation);
}

void advice_deinit(struct advice *advice)
{
    free(advice->title);
    free(advice->detail);
    array_for_each (remedy, &advice->remedies)
        free(remedy->text);
    array_deinit(&advice->remedies);
}

uint64_t finding_whole(const struct doctor_report *report, const struct finding *finding)
{
    const struct resolver_summary *summary = resolver_summary(report->resolver);
    return finding->problem == PROBLEM_LOST ? add_weights(summary->sample_records, summary->lost)
                                            : summary->samples;
}

const char *binary_use_state(const struct binary_use *use)
{
    static const char *const words[] = {
        [BINARY_VERIFIED] = "verified",
        [BINARY_UNVERIFIED] = "unverified",
        [BINARY_MISSING] = "missing",
        [BINARY_MISMATCH] = "mismatch",
    };
    const enum binary_kind kind = use->binary->recorded.kind;
    if (kind == BINARY_FILE || kind == BINARY_VDSO || binary_code(use->binary))
        return words[binary_state(use->binary)];
    if (kind == BINARY_SIGPAGE || kind == BINARY_KSYMBOL || kind == BINARY_SPECIAL)
        return "no-file";
    return use->unnamed_samples < use->samples ? "names-only" : words[binary_state(use->binary)];
}

bool is_at_recorded_path(const struct binary *binary, const struct attempt *attempt)
{
    const struct span place = span_of_string(attempt->place);
    const struct span path = {(const uint8_t *)binary->recorded.path, binary_path_length(binary)};
    return span_equals(span_from(place, place.size - path.size), path);
}

#include "locate/trail.h"

static const struct {
    const char *word, *text;
} verdicts[VERDICT_COUNT] = {
    [VERDICT_TAKEN] = {"taken", "used"},
    [VERDICT_ABSENT] = {"absent", "not there"},
    [VERDICT_UNREADABLE] = {"unreadable", "not a readable file"},
    [VERDICT_WRONG_FORMAT] = {"wrong-format", "not that kind of file"},
    [VERDICT_OTHER_MACHINE] = {"other-machine", "built for another machine"},
    [VERDICT_NO_CODE] = {"no-code", "a debug file, without the code"},
    [VERDICT_NO_DEBUG_INFO] = {"no-debug-info", "adds no debug information"},
    [VERDICT_UNPROVEN] = {"unproven", "nothing ties it to the recorded machine"},
    [VERDICT_NO_ADDRESSES] = {"no-addresses", "every address is zero"},
    [VERDICT_OTHER_KERNEL] = {"other-kernel", "this machine runs another kernel"},
    [VERDICT_OTHER_BUILD] = {"other-build", "another build"},
    [VERDICT_OTHER_INODE] = {"other-inode", "not the file that ran: its inode differs"},
    [VERDICT_OTHER_SIZE] = {"other-size", "not the file that ran: its code has another size"},
    [VERDICT_NEWER] = {"newer", "not the file that ran: it changed after the recording"},
    [VERDICT_OTHER_CODE] = {"other-code",
                            "another file ran under this path: the samples miss its instructions"},
    [VERDICT_SHARED_PATH] = {"shared-path", "several files ran under this path, and it could be any of them"},
};

const char *purpose_word(enum purpose purpose)
{
    static const char *const purposes[PURPOSE_COUNT] = {
        [PURPOSE_CODE] = "code",
        [PURPOSE_DEBUG] = "debug",
        [PURPOSE_COMPANION] = "companion",
        [PURPOSE_KALLSYMS] = "kallsyms",
    };
    return purposes[purpose];
}

const char *verdict_word(enum verdict verdict)
{
    return verdicts[verdict].word;
}

const char *verdict_text(enum verdict verdict)
{
    return verdicts[verdict].text;
}

struct attempt *trail_add(struct trail *trail, char *place, enum verdict verdict)
{
    array_extend(&trail->attempts, trail->attempts.count + 1);
    struct attempt *attempt = &trail->attempts.items[trail->attempts.count - 1];
    attempt->place = place;
    attempt->verdict = verdict;
    return attempt;
}

void trail_forget_absent(struct trail *trail, size_t first)
{
    size_t kept = first;
    for (size_t i = first; i < trail->attempts.count; i++) {
        const struct attempt attempt = trail->attempts.items[i];
        if (attempt.verdict == VERDICT_ABSENT || attempt.verdict == VERDICT_UNPROVEN)
            free(attempt.place);
        else
            trail->attempts.items[kept++] = attempt;
    }
    trail->attempts.count = kept;
}

void trail_deinit(struct trail *trail)
{
    array_for_each (attempt, &trail->attempts)
        free(attempt->place);
    array_deinit(&trail->attempts);
    elf_image_close(trail->image);
    free(trail->name);
}

static const struct attempt *first_between(const struct trail *trail, enum verdict first, enum verdict last)
{
    for (size_t i = 0; i < trail->attempts.count; i++)
        if (trail->attempts.items[i].verdict >= first && trail->attempts.items[i].verdict <= last)
            return &trail->attempts.items[i];
    return NULL;
}

const struct attempt *trail_taken(const struct trail *trail)
{
    return first_between(trail, VERDICT_TAKEN, VERDICT_TAKEN);
}

const struct attempt *trail_mismatch(const struct trail *trail)
{
    return first_between(trail, VERDICT_OTHER_BUILD, VERDICT_COUNT);
}

bool trail_met_other_format(const struct trail *trail)
{
    return first_between(trail, VERDICT_WRONG_FORMAT, VERDICT_WRONG_FORMAT) != NULL;
}

/* pull_tool RECORDING [WORD...]: prints a line for each thing pulled. The words set options of the resolver,
 * but for "stop", which closes it after the first sample. */
#include "resolve/resolver.h"

#include <inttypes.h>
#include <stdio.h>

static bool has_word(char **words, const char *word)
{
    while (*words && strcmp(*words, word) != 0)
        words++;
    return *words != NULL;
}

static void print(const struct resolver *resolver, enum pulled pulled, const struct resolved_sample *resolved)
{
    if (pulled == PULLED_SAMPLE)
        printf("sample %s %s %" PRIu64 "\n", resolved->task->comm, resolved->sample->event->name,
               resolved->sample->period);
    else if (pulled == PULLED_RECORD)
        printf("record %" PRIu32 "\n", resolved->record->type);
    else if (pulled == PULLED_PROGRESS)
        printf("progress %" PRIu64 "\n", resolver_progress(resolver).bytes_read);
    else
        puts(pulled == PULLED_PAUSE ? "pause" : "barrier");
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    char **words = argv + 2;
    const struct resolver_options options = {
        .input = argv[1],
        .keeps_groups = has_word(words, "groups"),
        .stitch = has_word(words, "stitch"),
        .with_records = has_word(words, "records"),
        .with_pauses = has_word(words, "pauses"),
        .with_progress = has_word(words, "progress"),
        .jobs = has_word(words, "threads") ? 4 : 1,
    };
    struct error error;
    struct resolver *resolver = resolver_open(&options, NULL, &error);
    enum pulled pulled = PULLED_FAILED;
    for (struct resolved_sample sample; resolver;) {
        pulled = resolver_pull(resolver, &sample, &error);
        if (pulled == PULLED_END || pulled == PULLED_FAILED)
            break;
        print(resolver, pulled, &sample);
        fflush(stdout);
        if (pulled == PULLED_SAMPLE && has_word(words, "stop"))
            break;
    }
    resolver_close(resolver);
    if (pulled == PULLED_FAILED)
        fprintf(stderr, "%s\n", error.message);
    return pulled == PULLED_FAILED;
}

#include "cli/browsing.h"

#include "cli/annotating.h"
#include "output/annotate/annotate.h"
#include "screen/browser.h"

struct browsing {
    const struct invocation *invocation;
    const struct report_options *options;
    struct annotate_options annotating;
    struct tally *tally;
    ARRAY(const struct event *) events; /* the one that is shown, and then the others */
    size_t event;
    struct annotator *annotator; /* of the tally; made on first need */
};

static void make_rows(void *context, const struct report_options *options, struct rows *rows,
                      struct buffer *notes)
{
    const struct browsing *browsing = context;
    rows_init(rows, browsing->tally, 1, options);
    report_append_notes(notes, browsing->tally, "press e");
}

static void show_next_event(struct browsing *browsing, struct browser *browser)
{
    if (browsing->events.count == 1) {
        browser_tell(browser, "No other event has samples.");
        return;
    }
    annotator_destroy(browsing->annotator);
    browsing->annotator = NULL;
    browsing->event = (browsing->event + 1) % browsing->events.count;
    const struct store *store = browsing->tally->store;
    struct query query = browsing->tally->query;
    query.event = browsing->events.items[browsing->event];
    tally_deinit(browsing->tally);
    tally_init(browsing->tally, store, &query);
    browser_reload(browser);
}

static int compare_marks(const void *first, const void *second)
{
    const struct listing_mark *a = first, *b = second;
    const int order = a->self != b->self ? COMPARE(b->self, a->self) : COMPARE(b->total, a->total);
    return order ? order : COMPARE(a->line, b->line);
}

static void show_listing(const struct browsing *browsing, struct browser *browser,
                         const struct listing *listing)
{
    struct pen pen;
    struct sheet *sheet = browser_open_sheet(browser, &pen);
    const struct listing_style style = {.style = pen.style,
                                        .full_names = browsing->options->full_names,
                                        .with_source = true,
                                        .with_instructions = true};
    struct listing_marks marks = {0};
    listing_write_text(listing, browsing->tally, &style, &pen, &marks);
    array_sort(&marks.list, compare_marks);
    array_for_each (mark, &marks.list)
        array_push(&sheet->stops, mark->line);
    array_deinit(&marks.list);
}

/* Also false for a listing that is shown without instructions. */
static bool annotate(struct browsing *browsing, struct browser *browser, const struct named_frame *frame,
                     struct error *error)
{
    struct warnings *warnings = browsing->invocation->warnings;
    if (!frame)
        return fail(error, "Choose a line that names a function.");
    if (!browsing->annotator)
        browsing->annotator = annotator_create(browsing->tally, &browsing->annotating, warnings, error);
    if (!browsing->annotator)
        return false;
    const struct sampled_function *function =
        function_of_frame(annotator_functions(browsing->annotator), frame);
    if (!function)
        return fail(error, "%s stands for no code.", frame->function);
    struct listing listing;
    const bool has_listing = listing_init(&listing, browsing->annotator, function, error);
    if (has_listing) {
        annotating_warn(&listing, &browsing->annotating, warnings);
        show_listing(browsing, browser, &listing);
    }
    const bool is_whole =
        has_listing && (!listing.why_no_text || fail(error, "No instructions: %s", listing.why_no_text));
    listing_deinit(&listing);
    return is_whole;
}

static void press(void *context, struct browser *browser, uint32_t key, const struct named_frame *frame)
{
    struct error error;
    if (key == 'e')
        show_next_event(context, browser);
    else if (key == 'a' && !annotate(context, browser, frame, &error))
        browser_tell(browser, error.message);
}

static bool browse(struct browsing *browsing, struct screen *screen, struct error *error)
{
    struct pollfd watches[2] = {{.fd = signals_catch(error), .events = POLLIN}};
    if (watches[0].fd < 0)
        return false;
    array_push(&browsing->events, browsing->tally->event);
    array_for_each (event, &browsing->tally->other_events)
        array_push(&browsing->events, *event);
    const struct browser_source source = {.context = browsing,
                                          .keys = "a             the function's source and instructions\n",
                                          .hint = "a annotate",
                                          .make_rows = make_rows,
                                          .press = press};
    struct browser *browser = browser_create(screen, browsing->options, &source);
    do
        poll(watches, COUNT_OF(watches), browser_watch(browser, &watches[1]));
    while (browser_serve(browser, &watches[1], signals_take_caught()));
    browser_destroy(browser);
    annotator_destroy(browsing->annotator);
    array_deinit(&browsing->events);
    return true;
}

enum exit_status browsing_run(struct invocation *invocation, const struct counting *counting,
                              const struct report_options *options, struct screen *screen)
{
    struct error error;
    struct counted counted;
    struct browsing browsing = {.invocation = invocation, .options = options, .tally = &counted.tally};
    if (!annotating_parse(invocation, &browsing.annotating, &error)) {
        screen_close(screen);
        return invocation_misused(invocation, "%s", error.message);
    }
    const bool ok =
        counting_read(invocation, counting, &counted, &error) && browse(&browsing, screen, &error);
    screen_close(screen);
    signals_end_as_asked();
    counted.tally.other_events.count = 0;
    const enum exit_status status =
        ok ? counting_conclude(invocation, &counted.tally) : invocation_failed(invocation, &error);
    counted_deinit(&counted);
    return status;
}

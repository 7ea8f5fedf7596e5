#include "cli/watching.h"

#include "base/clock.h"
#include "base/file.h"
#include "live/feed.h"
#include "live/keeper.h"
#include "live/recent.h"
#include "live/tail.h"
#include "output/report/report.h"
#include "record/program.h"
#include "remote/program.h"
#include "screen/browser.h"

#include <errno.h>
#include <unistd.h>

enum {
    MAX_LAST_READS = 16, /* of what was printed, once the recorder has ended */
};

enum {
    WATCH_SIGNALS,
    WATCH_STREAM,
    WATCH_ERRORS,
    WATCH_KEEPER,
    WATCH_KEYS,
    WATCH_COUNT,
};

struct watching {
    const struct invocation *invocation;
    const struct watch_plan *plan;
    struct pollfd watches[WATCH_COUNT]; /* a descriptor is -1 once it has ended */
    struct error error;
    bool has_failed, is_leaving;

    struct keeper keeper;
    int status;
    struct tail errors;

    struct feed *feed; /* null until the stream begins */
    bool has_more;
    struct recent recent;
    uint64_t due;

    struct screen *screen;
    struct browser_source source;
    struct browser *browser; /* from when the stream begins until the user leaves */
    bool is_frozen, owes_table;
    struct sink sink; /* for printed tables */
};

static bool is_open(const struct watching *self, size_t watch)
{
    return self->watches[watch].fd >= 0;
}

static void append_notes(const struct watching *self, struct buffer *notes)
{
    buffer_append_printable(notes, self->plan->subject);
    if (self->is_frozen)
        buffer_append_string(notes, " (frozen)");
    if (!is_open(self, WATCH_STREAM))
        buffer_append_string(notes, " (ended)");
    buffer_append_char(notes, '\n');
    recent_append_summary(&self->recent, notes);
    buffer_append_char(notes, '\n');
}

static void make_rows(void *context, const struct report_options *options, struct rows *rows,
                      struct buffer *notes)
{
    const struct watching *self = context;
    recent_make_rows(&self->recent, options, rows);
    append_notes(self, notes);
}

/* False if there was nothing to read. */
static bool read_errors(struct watching *self)
{
    struct pollfd *errors = &self->watches[WATCH_ERRORS];
    if (poll(errors, 1, 0) <= 0)
        return false;
    if (!tail_read(&self->errors, errors->fd))
        errors->fd = -1;
    return true;
}

static void show_messages(struct watching *self, struct browser *browser)
{
    read_errors(self);
    struct buffer text = {0};
    size_t count;
    warnings_hold(self->invocation->warnings);
    const char *const *warnings = warnings_list(self->invocation->warnings, &count);
    tail_append_lines(&self->errors, &text);
    for (size_t i = 0; i < count; i++) {
        buffer_append_string(&text, "unspool: warning: ");
        buffer_append_printable(&text, warnings[i]);
        buffer_append_char(&text, '\n');
    }
    warnings_release(self->invocation->warnings);
    browser_show_text(browser, text.size ? buffer_string(&text) : "Nothing has been printed.", true);
    buffer_deinit(&text);
}

static void press(void *context, struct browser *browser, uint32_t key, const struct named_frame *frame)
{
    (void)frame;
    struct watching *self = context;
    if (key == 'o') {
        show_messages(self, browser);
    } else if (key == 'a') {
        browser_tell(browser, "That needs a recording: 'unspool record', and then 'unspool report --tui'.");
    } else if (key == 'e') {
        recent_choose_next_event(&self->recent);
        browser_reload(browser);
    } else if (key == 'p' || key == 'z') {
        self->is_frozen = key == 'p' && !self->is_frozen;
        if (key == 'z')
            recent_clear(&self->recent);
        if (!self->is_frozen)
            recent_add_up(&self->recent);
        browser_reload(browser);
    }
}

static void pause_recorder(void *context, bool is_paused)
{
    const struct watching *self = context;
    if (is_open(self, WATCH_KEEPER))
        keeper_pause(&self->keeper, is_paused);
}

/* The stream is still read to its end, so that the recorder can finish. */
static void leave(struct watching *self)
{
    self->is_leaving = true;
    browser_destroy(self->browser);
    self->browser = NULL;
    screen_close(self->screen);
    self->screen = NULL;
    if (is_open(self, WATCH_KEEPER))
        keeper_dismiss(&self->keeper);
}

static void print_table(struct watching *self)
{
    struct rows rows;
    struct buffer notes = {0};
    struct pen pen = {.sink = &self->sink, .style = self->plan->printed->style};
    make_rows(self, self->plan->printed, &rows, &notes);
    report_write_notes(&pen, buffer_string(&notes));
    if (rows.list.count) {
        report_write_table(&pen, &rows);
        pen_end_line(&pen);
    }
    rows_deinit(&rows);
    buffer_deinit(&notes);
    if (!sink_flush(&self->sink))
        leave(self);
}

static void turn(struct watching *self)
{
    self->due = clock_milliseconds() + self->plan->interval;
    recent_push(&self->recent, feed_take_slice(self->feed));
    if (!self->is_frozen)
        recent_add_up(&self->recent);
    if (self->browser)
        browser_reload(self->browser);
    else if (!self->plan->browsed)
        print_table(self);
}

static void end_stream(struct watching *self)
{
    self->watches[WATCH_STREAM].fd = -1;
    self->has_more = false;
    if (self->feed)
        turn(self);
    if (self->has_failed || !self->feed) {
        close(STDIN_FILENO); /* the recorder must not wait for a reader */
        leave(self);
    }
}

/* Once all has ended, the screen stays only for a user who has begun to browse it. */
static bool has_work(struct watching *self)
{
    if (is_open(self, WATCH_STREAM) || is_open(self, WATCH_KEEPER))
        return true;
    self->owes_table = self->browser && !browser_has_had_key(self->browser);
    return self->browser && !self->owes_table;
}

static void begin_stream(struct watching *self)
{
    const struct invocation *invocation = self->invocation;
    self->feed = feed_open(&invocation->resolving, &invocation->names, invocation->warnings, &self->error);
    self->has_failed = !self->feed;
    self->has_more = true;
    self->due = clock_milliseconds() + self->plan->interval;
    if (!self->feed)
        end_stream(self);
    else if (self->screen)
        self->browser = browser_create(self->screen, self->plan->browsed, &self->source);
}

static void read_stream(struct watching *self)
{
    const enum feed_state state = feed_read(self->feed, &self->error);
    self->has_more = state == FEED_HAS_MORE;
    self->has_failed = state == FEED_FAILED;
    if (state == FEED_ENDED || state == FEED_FAILED)
        end_stream(self);
}

static void wait_for_work(struct watching *self)
{
    self->watches[WATCH_KEYS].fd = -1;
    int timeout = self->browser ? browser_watch(self->browser, &self->watches[WATCH_KEYS]) : -1;
    if (self->feed && is_open(self, WATCH_STREAM)) {
        const int left = self->has_more ? 0 : (int)(self->due - MIN(self->due, clock_milliseconds()));
        timeout = timeout < 0 ? left : MIN(timeout, left);
    }
    for (size_t i = 0; i < WATCH_COUNT; i++)
        self->watches[i].revents = 0;
    poll(self->watches, WATCH_COUNT, timeout);
}

static void serve_recorder(struct watching *self)
{
    if (self->watches[WATCH_ERRORS].revents)
        read_errors(self);
    if (!self->watches[WATCH_KEEPER].revents)
        return;
    /* A daemon may keep writing to that pipe for ever. */
    for (size_t left = MAX_LAST_READS; left && read_errors(self); left--)
        continue;
    const int status = keeper_finish(&self->keeper);
    self->status = self->is_leaving && self->feed ? 0 : status;
    self->watches[WATCH_KEEPER].fd = -1;
}

static void serve(struct watching *self)
{
    const struct caught_signals caught = signals_take_caught();
    const bool goes_on =
        self->browser ? browser_serve(self->browser, &self->watches[WATCH_KEYS], caught) : !caught.end;
    if (!goes_on && !self->is_leaving)
        leave(self);
    serve_recorder(self);
    if (!is_open(self, WATCH_STREAM))
        return;
    if (self->is_leaving && !self->plan->recorder_arguments)
        end_stream(self);
    else if (!self->feed && self->watches[WATCH_STREAM].revents)
        begin_stream(self);
    else if (self->feed && clock_milliseconds() >= self->due)
        turn(self);
    if (self->feed && is_open(self, WATCH_STREAM) && (self->has_more || self->watches[WATCH_STREAM].revents))
        read_stream(self);
}

static int run_recorder(char **arguments)
{
    const struct record_program program = {"unspool top", "", .record_remotely = remote_record};
    return record_main(&program, arguments);
}

/* Its stream becomes standard input. */
static bool start_recorder(struct watching *self)
{
    const struct keeper_options options = {.run = run_recorder,
                                           .arguments = self->plan->recorder_arguments,
                                           .hides_input = self->screen && isatty(STDIN_FILENO),
                                           .takes_errors = self->screen && isatty(STDERR_FILENO),
                                           .hides_terminal = self->screen && !self->plan->asks_at_terminal};
    if (!keeper_start(&self->keeper, &options, &self->error))
        return false;
    if (self->keeper.output != STDIN_FILENO) {
        dup2(self->keeper.output, STDIN_FILENO);
        close(self->keeper.output);
    }
    self->watches[WATCH_ERRORS].fd = self->keeper.errors;
    self->watches[WATCH_KEEPER].fd = self->keeper.orders;
    return true;
}

static bool start(struct watching *self)
{
    for (size_t i = 0; i < WATCH_COUNT; i++)
        self->watches[i] = (struct pollfd){.fd = i == WATCH_STREAM ? STDIN_FILENO : -1, .events = POLLIN};
    if (self->plan->recorder_arguments && !start_recorder(self))
        return false;
    self->watches[WATCH_SIGNALS].fd = signals_catch(&self->error);
    return is_open(self, WATCH_SIGNALS) && sink_open(&self->sink, "-", &self->error);
}

static int conclude(struct watching *self)
{
    struct buffer text = {0};
    tail_append_lines(&self->errors, &text);
    file_write_all(STDERR_FILENO, buffer_span(&text));
    buffer_deinit(&text);
    if (self->owes_table)
        print_table(self);
    signals_end_as_asked();
    if (self->sink.name && !self->has_failed && self->sink.write_errno != EPIPE)
        self->has_failed = !sink_commit(&self->sink, &self->error);
    if (self->status && !self->feed) /* the recorder has said why there is no stream */
        return self->status;
    if (self->has_failed)
        return (int)invocation_failed(self->invocation, &self->error);
    const struct resolver *resolver = self->feed ? feed_resolver(self->feed) : NULL;
    invocation_done(self->invocation, resolver && resolver_summary(resolver)->samples ? resolver : NULL);
    return self->status;
}

int watching_run(const struct invocation *invocation, const struct watch_plan *plan, struct screen *screen)
{
    struct watching self = {.invocation = invocation,
                            .plan = plan,
                            .screen = screen,
                            .recent.capacity = plan->intervals,
                            .source = {.context = &self,
                                       .keys = "p             freeze the table, or let it go on\n"
                                               "z             forget the samples so far\n"
                                               "o             what the command has printed, and warnings\n",
                                       .hint = "p freeze  o output",
                                       .make_rows = make_rows,
                                       .press = press,
                                       .pause = pause_recorder}};
    self.has_failed = !start(&self);
    const bool has_started = !self.has_failed;
    while (has_started && has_work(&self)) {
        wait_for_work(&self);
        serve(&self);
    }
    leave(&self);
    const int status = conclude(&self);
    if (self.sink.name)
        sink_abandon(&self.sink);
    feed_close(self.feed);
    recent_deinit(&self.recent);
    tail_deinit(&self.errors);
    return status;
}

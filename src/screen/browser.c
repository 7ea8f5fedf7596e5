#include "output/report/report.h"
#include "screen/browser_state.h"

enum {
    LEAST_HEIGHT_WITH_NOTES = 10,
};

void browser_lay_out(struct browser *browser)
{
    struct viewport *viewport = &browser->viewport;
    const struct outline *outline = &browser->outline;
    const bool has_choice = browser->follows_line && viewport->chosen < outline->lines.count;
    const struct outline_line chosen =
        has_choice ? outline->lines.items[viewport->chosen] : (struct outline_line){0};
    outline_build(&browser->outline, &browser->rows, browser->size.width);
    for (size_t i = 0; has_choice && i < outline->lines.count; i++) {
        if (outline->lines.items[i].id == chosen.id)
            viewport->chosen = i;
    }
    viewport_fit(viewport, outline->lines.count, viewport->height);
    browser->is_stale = true;
}

void browser_reload(struct browser *browser)
{
    rows_deinit(&browser->rows);
    browser->notes.size = 0;
    browser->source->make_rows(browser->source->context, &browser->options, &browser->rows, &browser->notes);
    browser_lay_out(browser);
}

struct browser *browser_create(struct screen *screen, const struct report_options *options,
                               const struct browser_source *source)
{
    struct browser *browser = allocate(1, sizeof *browser);
    *browser = (struct browser){
        .screen = screen, .source = source, .given = options, .options = *options, .viewport.height = 1};
    if (options->graph != GRAPH_DOWNWARDS)
        browser->options.graph = GRAPH_UPWARDS;
    browser_reload(browser);
    return browser;
}

void browser_destroy(struct browser *browser)
{
    if (!browser)
        return;
    outline_deinit(&browser->outline);
    rows_deinit(&browser->rows);
    sheet_deinit(&browser->sheet);
    buffer_deinit(&browser->notes);
    buffer_deinit(&browser->typed);
    buffer_deinit(&browser->sought);
    buffer_deinit(&browser->message);
    free(browser);
}

void browser_tell(struct browser *browser, const char *message)
{
    browser->message.size = 0;
    buffer_append_printable(&browser->message, message);
    browser->is_stale = true;
}

struct sheet *browser_open_sheet(struct browser *browser, struct pen *pen)
{
    sheet_deinit(&browser->sheet);
    browser->sheet_viewport = (struct viewport){.height = browser->size.height - 1};
    browser->shows_sheet = browser->is_stale = true;
    browser->stops_made = 0;
    *pen = sheet_pen(&browser->sheet, screen_pen(browser->screen, 0).style);
    return &browser->sheet;
}

/* Returns the rest. */
static const char *write_first_line(struct pen *pen, enum ink ink, const char *text)
{
    const size_t size = strcspn(text, "\n");
    char *line = copy_bytes(text, size);
    pen_write(pen, ink, line);
    free(line);
    return text + size + (text[size] == '\n');
}

void browser_show_text(struct browser *browser, const char *text, bool from_end)
{
    struct pen pen;
    browser_open_sheet(browser, &pen);
    for (; *text; pen_end_line(&pen))
        text = write_first_line(&pen, INK_PLAIN, text);
    browser->sheet_viewport.chosen = from_end ? pen.line : 0;
}

void browser_go_to_stop(struct browser *browser, int step)
{
    const size_t count = browser->sheet.stops.count;
    struct viewport *viewport = &browser->sheet_viewport;
    if (!count)
        return;
    browser->stops_made = (browser->stops_made + count + (size_t)step - 1) % count + 1;
    viewport->chosen = browser->sheet.stops.items[browser->stops_made - 1];
    if (viewport->chosen < viewport->top || viewport->chosen >= viewport->top + viewport->height)
        viewport->top = viewport->chosen - MIN(viewport->chosen, viewport->height / 2);
}

static void describe_view(const struct browser *browser, struct buffer *text)
{
    const struct report_options *options = &browser->options;
    buffer_printf(text, "By %s. %s", options->by_children ? "children" : "self",
                  report_explain_graphs(options));
    if (options->hidden.of_other_threads)
        buffer_printf(text, ". Only thread %d", options->hidden.tid);
    if (options->hidden.in_kernel || options->hidden.in_user_space)
        buffer_printf(text, ". Without samples in %s",
                      options->hidden.in_kernel ? "the kernel" : "user space");
    if (options->sought)
        buffer_printf(text, ". Only stacks with '%s'", options->sought);
}

/* Returns the lines that it took. */
static size_t draw_head(struct browser *browser)
{
    struct buffer text = {0};
    if (browser->size.height >= LEAST_HEIGHT_WITH_NOTES) {
        buffer_append_string(&text, buffer_string(&browser->notes));
        describe_view(browser, &text);
    }
    struct pen pen = screen_pen(browser->screen, 0);
    for (const char *rest = buffer_string(&text); *rest; pen_end_line(&pen))
        rest = write_first_line(&pen, INK_FAINT, rest);
    pen.scrolled = browser->viewport.left;
    outline_write_titles(&browser->outline, &pen);
    buffer_deinit(&text);
    return pen.line + 1;
}

static void draw_lines(struct browser *browser, size_t first)
{
    struct viewport *viewport = browser->shows_sheet ? &browser->sheet_viewport : &browser->viewport;
    const size_t count =
        browser->shows_sheet ? browser->sheet.line_starts.count : browser->outline.lines.count;
    viewport_fit(viewport, count, browser->size.height - MIN(browser->size.height, first + 1));
    for (size_t i = 0; i < viewport->height && viewport->top + i < count; i++) {
        struct pen pen = screen_pen(browser->screen, first + i);
        pen.scrolled = viewport->left;
        if (browser->shows_sheet)
            sheet_write_line(&browser->sheet, viewport->top + i, &pen);
        else
            outline_write_line(&browser->outline, viewport->top + i, &pen);
        if (viewport->top + i == viewport->chosen)
            screen_highlight(first + i);
    }
}

static void draw_foot(struct browser *browser)
{
    struct pen pen = screen_pen(browser->screen, browser->size.height - 1);
    if (browser->is_typing) {
        pen_write(&pen, INK_BOLD, "Only stacks with: ");
        pen_write(&pen, INK_PLAIN, buffer_string(&browser->typed));
        pen_write(&pen, INK_FAINT, "_");
    } else if (browser->message.size) {
        pen_write(&pen, INK_BOLD, buffer_string(&browser->message));
    } else if (browser->shows_sheet) {
        pen_write(&pen, INK_FAINT, "q back  < > sideways");
        pen_write(&pen, INK_FAINT, browser->sheet.stops.count ? "  n next hottest  N the one before" : "");
    } else {
        pen_write(&pen, INK_FAINT, "q quit  ? help  Enter open  Tab self/children  / search  ");
        pen_write(&pen, INK_FAINT, browser->source->hint);
    }
}

bool browser_has_had_key(const struct browser *browser)
{
    return browser->has_had_key;
}

int browser_watch(struct browser *browser, struct pollfd *watch)
{
    const size_t width = browser->size.width;
    if (browser->is_stale && screen_begin(browser->screen, &browser->size)) {
        if (browser->size.width != width)
            browser_lay_out(browser);
        draw_lines(browser, browser->shows_sheet ? 0 : draw_head(browser));
        draw_foot(browser);
        screen_show();
        browser->is_stale = false;
    }
    return screen_watch(browser->screen, watch);
}

static void stop(struct browser *browser)
{
    const struct browser_source *source = browser->source;
    screen_leave(browser->screen);
    if (source->pause)
        source->pause(source->context, true);
    signals_stop_self();
    if (source->pause)
        source->pause(source->context, false);
}

bool browser_serve(struct browser *browser, const struct pollfd *watch, struct caught_signals caught)
{
    if (caught.end || screen_has_hung_up(watch))
        return false;
    if (caught.asks_to_stop)
        stop(browser);
    if (caught.asks_to_stop || caught.asks_to_redraw) {
        screen_distrust(browser->screen);
        browser->is_stale = true;
    }
    for (uint32_t key; watch->revents && (key = screen_take_key(browser->screen));) {
        browser->is_stale = browser->has_had_key = true;
        browser->message.size = 0;
        if (!browser_press(browser, key))
            return false;
    }
    return true;
}

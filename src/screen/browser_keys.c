/* What each key does. */
#include "screen/browser_state.h"

#include <limits.h>
#include <wchar.h>

static void show_help(struct browser *browser)
{
    char *text = format_string("Enter         open or close the call graph under a line\n"
                               "Right, Left   open it; close it, or go to the line above\n"
                               "+, -          open all under a line; close everything\n"
                               "c             turn the graphs round: callers or callees\n"
                               "Tab           order by self or by children\n"
                               "f             go to the row of a branch's function\n"
                               "/             only stacks with a name that holds a text\n"
                               "t             rows by thread; again: only this thread; again: all\n"
                               "K, U          leave out the samples in the kernel, or in user space\n"
                               "Esc           undo /, t, K and U\n"
                               "e             the next event\n"
                               "%s"
                               "Up, Down      move; also k, j, PgUp, PgDn, Space, Home, End, g, G\n"
                               "<, >          move sideways\n"
                               "Ctrl-L        draw everything again\n"
                               "q             go back, or quit\n",
                               browser->source->keys);
    browser_show_text(browser, text, false);
    free(text);
}

static void press_on_sheet(struct browser *browser, uint32_t key)
{
    if (key == 'q' || key == PRESSED_ESCAPE || key == PRESSED_LEFT)
        browser->shows_sheet = false;
    else if (key == 'n' || key == 'N' || key == PRESSED_TAB)
        browser_go_to_stop(browser, key == 'N' ? -1 : 1);
    else if (viewport_press(&browser->sheet_viewport, key))
        viewport_fit(&browser->sheet_viewport, browser->sheet.line_starts.count,
                     browser->sheet_viewport.height);
}

static void type(struct browser *browser, uint32_t key)
{
    struct buffer *typed = &browser->typed;
    browser->is_typing = key != PRESSED_ENTER && key != PRESSED_ESCAPE;
    if (key == PRESSED_ENTER) {
        browser->sought.size = 0;
        buffer_append_string(&browser->sought, buffer_string(typed));
        browser->options.sought = typed->size ? buffer_string(&browser->sought) : NULL;
        browser->viewport.chosen = 0;
        browser->follows_line = false;
        browser_reload(browser);
    } else if (key == PRESSED_BACKSPACE) {
        while (typed->size && (typed->data[--typed->size] & 0xc0) == 0x80)
            continue;
    } else if (key < PRESSED_UP && wcwidth((wchar_t)key) >= 0) {
        char bytes[MB_LEN_MAX];
        const int size = wctomb(bytes, (wchar_t)key);
        buffer_append(typed, bytes, (size_t)MAX(size, 0));
    }
}

static void show_all_threads(struct browser *browser)
{
    browser->options.keys = browser->given->keys;
    browser->options.columns = browser->given->columns;
    browser->options.hidden.of_other_threads = false;
}

/* The thread's column comes before those of the other keys. */
static void add_thread_column(struct report_options *options)
{
    const struct field_list earlier = options->columns;
    options->columns.count = 0;
    for (size_t i = 0; i < earlier.count; i++) {
        if (earlier.items[i] < KEY_COUNT)
            field_list_add(&options->columns, KEY_TID);
        if (earlier.items[i] != KEY_COMM)
            field_list_add(&options->columns, earlier.items[i]);
    }
    field_list_add(&options->keys, KEY_TID);
}

static void turn_threads(struct browser *browser, const struct outline_line *line)
{
    struct report_options *options = &browser->options;
    if (!report_has_key(options, KEY_TID)) {
        add_thread_column(options);
    } else if (line && !options->hidden.of_other_threads) {
        options->hidden.of_other_threads = true;
        options->hidden.tid = line->row->thread->tid;
    } else {
        show_all_threads(browser);
    }
}

/* False if the key is not one that changes the rows. `line` may be null. */
static bool change_view(struct browser *browser, uint32_t key, const struct outline_line *line)
{
    struct report_options *options = &browser->options;
    struct hidden_samples *hidden = &options->hidden;
    switch (key) {
    case PRESSED_TAB:
        options->graphs_children = options->by_children =
            !options->by_children && field_list_has(&options->columns, FIGURE_CHILDREN);
        options->graph = options->by_children ? GRAPH_DOWNWARDS : GRAPH_UPWARDS;
        return true;
    case 'c':
        options->graph = options->graph == GRAPH_UPWARDS ? GRAPH_DOWNWARDS : GRAPH_UPWARDS;
        return true;
    case 't':
        turn_threads(browser, line);
        return true;
    case 'K':
    case 'U':
        hidden->in_kernel = key == 'K' && !hidden->in_kernel;
        hidden->in_user_space = key == 'U' && !hidden->in_user_space;
        return true;
    case PRESSED_ESCAPE:
        show_all_threads(browser);
        *hidden = browser->given->hidden;
        options->sought = NULL;
        return true;
    default:
        return false;
    }
}

/* To a row of the chosen line's function: one of the same thread if there is one, and else the first. */
static void go_to_function(struct browser *browser)
{
    const struct outline *outline = &browser->outline;
    const size_t from = browser->viewport.chosen;
    const uint32_t cells = outline_frame(outline, from)->cells;
    size_t found = SIZE_MAX;
    for (size_t i = 0; i < outline->lines.count; i++) {
        const struct outline_line *line = &outline->lines.items[i];
        if (line->kind == LINE_ROW && outline_frame(outline, i)->cells == cells &&
            (found == SIZE_MAX || line->row->stack_cells == outline->lines.items[from].row->stack_cells))
            found = i;
    }
    if (found == SIZE_MAX)
        browser_tell(browser, "That function has no row.");
    else
        browser->viewport.chosen = found;
}

static void go_to_row(struct browser *browser)
{
    while (browser->outline.lines.items[browser->viewport.chosen].kind != LINE_ROW)
        browser->viewport.chosen = browser->outline.lines.items[browser->viewport.chosen].owner;
}

/* False if the key is not one that opens or closes. */
static bool fold(struct browser *browser, uint32_t key, const struct outline_line *line)
{
    struct outline *outline = &browser->outline;
    size_t *chosen = &browser->viewport.chosen;
    if (key == '-') {
        go_to_row(browser);
        table_clear(&outline->openings);
    } else if (key == '+') {
        outline_set(outline, line->kind == LINE_SEQUEL ? line->owner : *chosen, OPENING_WHOLE);
    } else if ((key == PRESSED_ENTER || key == PRESSED_LEFT) && line->is_open) {
        outline_set(outline, *chosen, OPENING_CLOSED);
    } else if (key == PRESSED_LEFT) {
        *chosen = line->owner;
    } else if (key != PRESSED_ENTER && key != PRESSED_RIGHT) {
        return false;
    } else if (line->can_open && !line->is_open) {
        outline_set(outline, *chosen, OPENING_OPEN);
    } else if (line->kind == LINE_ROW && !line->can_open) {
        browser_tell(browser, "It has no samples of its own. Tab shows the graphs of all its stacks.");
    }
    return true;
}

static void press_on_report(struct browser *browser, uint32_t key)
{
    const struct outline *outline = &browser->outline;
    struct viewport *viewport = &browser->viewport;
    const struct outline_line *line = outline->lines.count ? &outline->lines.items[viewport->chosen] : NULL;
    if (viewport_press(viewport, key)) {
        viewport_fit(viewport, outline->lines.count, viewport->height);
        browser->follows_line = viewport->chosen > 0;
    } else if (line && fold(browser, key, line)) {
        browser->follows_line = true;
        browser_lay_out(browser);
    } else if (line && key == 'f') {
        go_to_function(browser);
    } else if (change_view(browser, key, line)) {
        if (line)
            go_to_row(browser);
        browser_reload(browser);
    } else if (key == '/') {
        browser->is_typing = true;
        browser->typed.size = 0;
    } else if (key == '?' || key == 'h') {
        show_help(browser);
    } else {
        const bool is_function =
            line && (line->kind != LINE_ROW || report_has_key(&browser->options, KEY_SYM) ||
                     report_has_key(&browser->options, KEY_SYMOFF));
        browser->source->press(browser->source->context, browser, key,
                               is_function ? outline_frame(outline, viewport->chosen)->named : NULL);
        if (browser->shows_sheet)
            browser_go_to_stop(browser, 1);
    }
}

bool browser_press(struct browser *browser, uint32_t key)
{
    if (key == PRESSED_CONTROL('L'))
        screen_distrust(browser->screen);
    else if (browser->is_typing)
        type(browser, key);
    else if (browser->shows_sheet)
        press_on_sheet(browser, key);
    else if (key == 'q')
        return false;
    else
        press_on_report(browser, key);
    return true;
}

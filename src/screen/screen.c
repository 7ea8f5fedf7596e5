#include "screen/screen.h"

#include "base/file.h"
#include "output/text_width.h"
#include "screen/signals.h"

#include <fcntl.h>
#include <langinfo.h>
#include <locale.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <termcap.h>

enum {
    ESCAPE_DELAY = 50,      /* milliseconds in which the rest of a key's sequence must come */
    FOREGROUND_CHECK = 200, /* the same between looks; a shell's `fg` sends a running job no signal */
};

struct screen {
    struct report_style style;
    FILE *keyboard;
    SCREEN *curses; /* null until the first picture */
    struct termios found;
    struct buffer exit_sequence; /* what leaves the screen, for a signal handler to write */
    volatile sig_atomic_t is_entered;
    bool is_distrusted;
};

static struct screen *the_screen;

static void restore_in_emergency(void)
{
    if (!the_screen->is_entered)
        return;
    the_screen->is_entered = false;
    file_write_all(STDOUT_FILENO, buffer_span(&the_screen->exit_sequence));
    tcsetattr(STDOUT_FILENO, TCSANOW, &the_screen->found);
}

/* Without the "$<5>" by which terminfo asks for a pause. */
static void append_capability(struct buffer *out, const char *name)
{
    for (const char *at = tigetstr(name); at && *at; at++) {
        if (at[0] == '$' && at[1] == '<' && strchr(at, '>'))
            at = strchr(at, '>');
        else
            buffer_append_char(out, *at);
    }
}

static FILE *open_keyboard(void)
{
    const int descriptor = isatty(STDIN_FILENO) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                                : open("/dev/tty", O_RDONLY | O_CLOEXEC);
    return descriptor < 0 ? NULL : fdopen(descriptor, "r");
}

struct screen *screen_open(const struct report_style *style, struct error *error)
{
    const char *type = getenv("TERM");
    FILE *keyboard = NULL;
    if (!isatty(STDOUT_FILENO))
        fail(error, "standard output is not a terminal");
    else if (!type || tgetent(NULL, type) != 1 || !tigetstr("cup"))
        fail(error, "TERM=%s names no terminal that is known to move its cursor", type ? type : "");
    else if (!(keyboard = open_keyboard()))
        fail_errno(error, "cannot read keys from /dev/tty");
    if (!keyboard)
        return NULL;

    struct screen *screen = the_screen = allocate(1, sizeof *screen);
    *screen = (struct screen){.style = *style, .keyboard = keyboard};
    /* The user's own locale is often not installed where ssh or a container takes its name. */
    setlocale(LC_CTYPE, style->has_unicode ? "C.UTF-8" : "C");
    screen->style.has_unicode = strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
    static const char *const undoing[] = {"sgr0", "op", "cnorm", "rmkx", "rmcup"};
    for (size_t i = 0; i < COUNT_OF(undoing); i++)
        append_capability(&screen->exit_sequence, undoing[i]);
    return screen;
}

static bool is_in_foreground(void)
{
    const pid_t group = tcgetpgrp(STDOUT_FILENO);
    return group < 0 || group == getpgrp();
}

void screen_leave(struct screen *screen)
{
    if (!screen->is_entered)
        return;
    /* After SIGSTOP and `bg` the terminal is another's, and setting it would stop the program again. */
    if (is_in_foreground()) {
        endwin();
        tcsetattr(STDOUT_FILENO, TCSADRAIN, &screen->found);
    }
    screen->is_entered = false;
}

void screen_distrust(struct screen *screen)
{
    screen->is_distrusted = true;
}

void screen_close(struct screen *screen)
{
    if (!screen)
        return;
    screen_leave(screen);
    signals_set_last_act(NULL);
    out_of_memory_set_last_act(NULL);
    if (screen->curses)
        delscreen(screen->curses);
    fclose(screen->keyboard);
    buffer_deinit(&screen->exit_sequence);
    free(screen);
}

static void start_curses(struct screen *screen)
{
    signals_set_last_act(restore_in_emergency);
    out_of_memory_set_last_act(restore_in_emergency);
    signals_catch_stop();
    use_env(false); /* LINES and COLUMNS may be stale, and would hold for ever */
    use_tioctl(true);
    screen->curses = newterm(NULL, stdout, screen->keyboard);
    if (!screen->curses) /* tgetent() has found the terminal's description */
        out_of_memory();
    cbreak();
    noecho();
    def_prog_mode();
    keypad(stdscr, true);
    nodelay(stdscr, true);
    leaveok(stdscr, true);
    set_escdelay(ESCAPE_DELAY);
    typeahead(-1);
    curs_set(0);
    screen->style.has_colour &= has_colors() && start_color() == OK && use_default_colors() == OK;
    init_pair(INK_HOT, COLOR_RED, -1);
    init_pair(INK_WARM, COLOR_GREEN, -1);
    init_pair(INK_KERNEL, COLOR_YELLOW, -1);
}

static void take_terminal(struct screen *screen)
{
    if (!screen->is_entered)
        tcgetattr(STDOUT_FILENO, &screen->found);
    screen->is_entered = true;
    screen->is_distrusted = false;
    if (!screen->curses)
        start_curses(screen);
    reset_prog_mode();
    struct winsize size = {0};
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
        resize_term(size.ws_row, size.ws_col);
    clearok(curscr, true);
}

bool screen_begin(struct screen *screen, struct screen_size *size)
{
    if (!is_in_foreground()) {
        screen->is_distrusted = true;
        return false;
    }
    if (!screen->is_entered || screen->is_distrusted)
        take_terminal(screen);
    erase();
    *size = (struct screen_size){(size_t)COLS, (size_t)LINES};
    return true;
}

static void draw(const struct pen *pen, enum ink ink, struct span text)
{
    if (move((int)pen->line, (int)pen->column) == ERR)
        return;
    const attr_t weight = ink == INK_BOLD ? A_BOLD : ink == INK_FAINT ? A_DIM : A_NORMAL;
    attr_set(weight, (short)(pen->style.has_colour && ink >= INK_HOT ? ink : 0), NULL);
    for (const char *at = (const char *)text.data, *end = at + text.size; at < end;) {
        const wchar_t character = (wchar_t)text_take_character(&at);
        if (wcwidth(character) >= 0) {
            addnwstr(&character, 1);
            continue;
        }
        for (size_t left = character_width((uint32_t)character); left; left--)
            addch('?');
    }
}

struct pen screen_pen(const struct screen *screen, size_t line)
{
    struct pen pen = {.style = screen->style, .line = line, .draw = draw};
    pen.style.width = (size_t)COLS;
    return pen;
}

void screen_highlight(size_t line)
{
    mvchgat((int)line, 0, -1, A_REVERSE, 0, NULL);
}

void screen_show(void)
{
    refresh();
}

static bool has_keyboard(const struct screen *screen)
{
    return screen->is_entered && !screen->is_distrusted;
}

int screen_watch(const struct screen *screen, struct pollfd *watch)
{
    *watch = (struct pollfd){.fd = fileno(screen->keyboard), .events = has_keyboard(screen) ? POLLIN : 0};
    return screen->is_distrusted ? FOREGROUND_CHECK : -1;
}

bool screen_has_hung_up(const struct pollfd *watch)
{
    return watch->revents & (POLLHUP | POLLERR | POLLNVAL);
}

uint32_t screen_take_key(struct screen *screen)
{
    static const struct {
        wint_t code;
        uint32_t key;
    } special[] = {
        {KEY_UP, PRESSED_UP},
        {KEY_DOWN, PRESSED_DOWN},
        {KEY_LEFT, PRESSED_LEFT},
        {KEY_RIGHT, PRESSED_RIGHT},
        {KEY_PPAGE, PRESSED_PAGE_UP},
        {KEY_NPAGE, PRESSED_PAGE_DOWN},
        {KEY_HOME, PRESSED_HOME},
        {KEY_END, PRESSED_END},
        {KEY_ENTER, PRESSED_ENTER},
        {KEY_F(1), '?'},
        {KEY_BACKSPACE, PRESSED_BACKSPACE},
    };
    wint_t code;
    const int kind = has_keyboard(screen) ? get_wch(&code) : ERR;
    if (kind == ERR)
        return PRESSED_NOTHING;
    if (kind != KEY_CODE_YES)
        return code == '\b' ? PRESSED_BACKSPACE : code == '\r' ? PRESSED_ENTER : code ? code : PRESSED_OTHER;
    for (size_t i = 0; i < COUNT_OF(special); i++) {
        if (special[i].code == code)
            return special[i].key;
    }
    return PRESSED_OTHER;
}

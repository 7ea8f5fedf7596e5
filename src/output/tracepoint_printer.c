#include "output/tracepoint_printer.h"

#include "base/cursor.h"
#include "base/memory.h"
#include "base/shortage.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <traceevent/event-parse.h>
#include <unistd.h>

enum {
    MAX_MESSAGE_SIZE = 96 << 10, /* a record has at most 64 KB */
    /* Of processor time. */
    SECONDS_FOR_FORMATS = 10,
    SECONDS_FOR_SAMPLE = 1,
};

struct server {
    struct tep_handle *parser;
    struct trace_seq line;
    char function[32];
};

static void read_formats(struct tep_handle *parser, struct cursor *data, const char *system)
{
    for (uint32_t left = cursor_u32(data); left && !data->failed; left--) {
        const struct span format = cursor_take(data, cursor_u64(data));
        if (format.size)
            tep_parse_event(parser, (const char *)format.data, format.size, system);
    }
}

static void read_tracing_data(struct tep_handle *parser, struct span bytes)
{
    const struct span magic = span_of_string("\x17\x08\x44tracing");
    struct cursor data = cursor_over(bytes, false);
    if (!span_equals(cursor_take(&data, magic.size), magic))
        return;
    cursor_string(&data); /* the version */
    const bool is_big_endian = cursor_u8(&data);
    data.swap = is_big_endian != HOST_IS_BIG_ENDIAN;
    tep_set_file_bigendian(parser, is_big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
    tep_set_local_bigendian(parser, HOST_IS_BIG_ENDIAN ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
    const int user_long_size = cursor_u8(&data);
    cursor_skip(&data, 4); /* the page size */

    /* The layout of a page tells the size of the kernel's long, which may not be perf's. */
    cursor_string(&data);
    const struct span page = cursor_take(&data, cursor_u64(&data));
    const bool has_layout =
        page.size && tep_parse_header_page(parser, (char *)page.data, page.size, user_long_size) == 0;
    tep_set_long_size(parser, has_layout ? tep_get_header_page_size(parser) : user_long_size);
    cursor_string(&data);
    cursor_skip(&data, cursor_u64(&data)); /* the layout of a ring buffer's event */

    read_formats(parser, &data, "ftrace");
    for (uint32_t left = cursor_u32(&data); left && !data.failed; left--)
        read_formats(parser, &data, cursor_string(&data));
    cursor_skip(&data, cursor_u32(&data)); /* kallsyms, which perf leaves empty */
    const struct span strings = cursor_take(&data, cursor_u32(&data));
    char *text = copy_bytes(strings.data, strings.size);
    tep_parse_printk_formats(parser, text);
    free(text);
}

// NOLINTNEXTLINE(readability-non-const-parameter): the type is libtraceevent's.
static char *mark_function(void *context, unsigned long long *address, char **module)
{
    struct server *server = context;
    snprintf(server->function, sizeof server->function, FUNCTION_MARK "%llx" FUNCTION_MARK_END, *address);
    *module = NULL;
    return server->function;
}

/* A request is the event's id and the raw bytes. The answer is a printer_result in one byte, and the text. */
static void answer(struct server *server, struct span request)
{
    struct cursor cursor = cursor_over(request, false);
    const uint64_t id = cursor_u64(&cursor);
    struct tep_event *event = id <= INT32_MAX ? tep_find_event(server->parser, (int)id) : NULL;
    trace_seq_reset(&server->line);
    trace_seq_putc(&server->line, event ? PRINTER_DONE : PRINTER_NO_FORMAT);
    struct tep_record record = {.data = (void *)(request.data + sizeof id),
                                .size = (int)cursor_left(&cursor)};
    if (event)
        tep_print_event(server->parser, &server->line, &record, "%s", TEP_PRINT_INFO);
}

static void die_after(long seconds)
{
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = seconds}, NULL);
}

static _Noreturn void serve(int socket, struct span tracing_data)
{
    /* Nothing of the program's own is to happen here: no handler, no output, no core file. */
    for (int number = 1; number < NSIG; number++)
        signal(number, number == SIGINT ? SIG_IGN : SIG_DFL);
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++) {
        if (descriptor != socket)
            close(descriptor);
    }
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});

    die_after(SECONDS_FOR_FORMATS);
    struct server server = {.parser = tep_alloc()};
    uint8_t *request = calloc(2, MAX_MESSAGE_SIZE); /* room for a field's offset and its length */
    if (!server.parser || !request)
        _exit(1);
    trace_seq_init(&server.line);
    tep_set_function_resolver(server.parser, mark_function, &server);
    read_tracing_data(server.parser, tracing_data);
    for (;;) {
        const ssize_t size = recv(socket, request, MAX_MESSAGE_SIZE, 0);
        if (size <= 0)
            _exit(0);
        die_after(SECONDS_FOR_SAMPLE);
        answer(&server, (struct span){request, (size_t)size});
        memset(request, 0, (size_t)size);
        if (send(socket, server.line.buffer, MIN(server.line.len, MAX_MESSAGE_SIZE), MSG_NOSIGNAL) < 0)
            _exit(1);
    }
}

static bool start(struct tracepoint_printer *printer, struct span tracing_data)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    const pid_t process = fork();
    if (process == 0) {
        close(ends[0]);
        serve(ends[1], tracing_data);
    }
    close(ends[1]);
    if (process < 0) {
        close(ends[0]);
        return false;
    }
    *printer = (struct tracepoint_printer){.process = process, .socket = ends[0]};
    return true;
}

enum printer_result tracepoint_printer_print(struct tracepoint_printer *printer, struct span tracing_data,
                                             uint64_t id, struct span raw, struct buffer *text)
{
    if (printer->was_too_slow)
        return PRINTER_FAILED;
    if (!printer->process && !start(printer, tracing_data)) {
        shortage_check("the fields of tracepoints");
        return PRINTER_FAILED;
    }
    text->size = 0;
    buffer_append(text, &id, sizeof id);
    buffer_append(text, raw.data, raw.size);
    ssize_t size = TEMP_FAILURE_RETRY(send(printer->socket, text->data, text->size, MSG_NOSIGNAL));
    text->size = 0;
    uint8_t *reply = buffer_extend(text, MAX_MESSAGE_SIZE);
    if (size > 0)
        size = TEMP_FAILURE_RETRY(recv(printer->socket, reply, MAX_MESSAGE_SIZE, 0));
    if (size <= 0) {
        tracepoint_printer_stop(printer);
        return PRINTER_FAILED;
    }
    const enum printer_result result = reply[0];
    text->size = (size_t)size - 1;
    memmove(reply, reply + 1, text->size);
    return result;
}

void tracepoint_printer_stop(struct tracepoint_printer *printer)
{
    if (!printer->process)
        return;
    close(printer->socket);
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(printer->process, &status, 0));
    *printer =
        (struct tracepoint_printer){.was_too_slow = WIFSIGNALED(status) && WTERMSIG(status) == SIGPROF};
}

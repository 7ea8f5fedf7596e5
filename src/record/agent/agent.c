#include "record/agent/agent.h"

#include "base/array.h"
#include "base/file.h"
#include "record/agent/supplier.h"
#include "record/system/child.h"
#include "record/system/signals.h"
#include "record/system/tasks.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* The recorder's descriptors. */
enum {
    PIPE_INPUT,
    PIPE_OUTPUT,
    PIPE_ERRORS,
    PIPE_STREAM,
    PIPE_COUNT
};

enum {
    WATCH_SIGNALS = PIPE_COUNT,
    WATCH_LINK,
    WATCH_COUNT = WATCH_LINK + 2
};

enum {
    READ_SIZE = 64 << 10,
    MAX_UNSENT = 256 << 10,
    MAX_LAST_READS = 16, /* a process that the command left behind may write for ever */
};

/* In milliseconds. */
enum {
    GRACE = 2000,
    GRACE_STEP = 20,
};

struct agent {
    struct channel link;
    int signals;
    pid_t recorder;        /* and its session and process group */
    int pipes[PIPE_COUNT]; /* our ends; -1 once closed */
    struct buffer input;
    bool input_has_ended, was_stopped, has_ended;
    struct supplier supplier;
};

static _Noreturn void be_recorder(agent_recorder *record, char **arguments, int ends[PIPE_COUNT][2])
{
    setsid();
    for (int number = 1; number < SIGSYS; number++) /* whatever the server or the shell has left ignored */
        signal(number, SIG_DFL);
    for (int i = 0; i < PIPE_COUNT; i++)
        close(ends[i][i == PIPE_INPUT]);
    for (int i = 0; i < PIPE_STREAM; i++) {
        dup2(ends[i][i != PIPE_INPUT], i);
        close(ends[i][i != PIPE_INPUT]);
    }
    char output[32];
    snprintf(output, sizeof output, "/dev/fd/%d", ends[PIPE_STREAM][1]);
    _exit(record(arguments, output));
}

static bool start_recorder(struct agent *agent, agent_recorder *record, struct span words)
{
    int ends[PIPE_COUNT][2];
    for (int i = 0; i < PIPE_COUNT; i++)
        if (pipe(ends[i]) != 0)
            return false;
    ARRAY(char *) arguments = {0};
    for (struct cursor cursor = cursor_little_endian(words); cursor_left(&cursor);)
        array_push(&arguments, (char *)cursor_string(&cursor));
    array_push(&arguments, NULL);
    signal(SIGCHLD, SIG_DFL);
    agent->recorder = fork();
    if (agent->recorder == 0)
        be_recorder(record, arguments.items, ends);
    array_deinit(&arguments);
    if (agent->recorder < 0)
        return false;
    for (int i = 0; i < PIPE_COUNT; i++) {
        agent->pipes[i] = ends[i][i == PIPE_INPUT];
        close(ends[i][i != PIPE_INPUT]);
        fcntl(agent->pipes[i], F_SETFL, O_NONBLOCK);
    }
    return true;
}

static void close_pipe(struct agent *agent, int pipe)
{
    if (agent->pipes[pipe] >= 0)
        close(agent->pipes[pipe]);
    agent->pipes[pipe] = -1;
}

/* Whether there was anything. */
static bool relay_pipe(struct agent *agent, int pipe)
{
    static const enum packet_kind kinds[] = {
        [PIPE_OUTPUT] = PACKET_OUTPUT, [PIPE_ERRORS] = PACKET_ERRORS, [PIPE_STREAM] = PACKET_STREAM};
    uint8_t bytes[READ_SIZE];
    const ssize_t size = read(agent->pipes[pipe], bytes, sizeof bytes);
    if (size > 0)
        channel_send(&agent->link, kinds[pipe], (struct span){bytes, (size_t)size});
    else if (size == 0 || errno != EAGAIN)
        close_pipe(agent, pipe);
    return size > 0;
}

/* Once the command has closed its input, nothing more is taken, so the host stops sending. */
static void feed_command(struct agent *agent)
{
    const size_t before = agent->input.size;
    if (agent->pipes[PIPE_INPUT] < 0)
        return;
    if (!file_write_ready(agent->pipes[PIPE_INPUT], &agent->input) ||
        (agent->input_has_ended && !agent->input.size))
        close_pipe(agent, PIPE_INPUT);
    if (agent->input.size < before)
        channel_send_number(&agent->link, PACKET_INPUT_TAKEN, before - agent->input.size);
}

/* As a terminal does: the command and its children get the signal too. */
static void stop(struct agent *agent, int signal)
{
    agent->was_stopped = true;
    if (!agent->has_ended && kill(-agent->recorder, signal) != 0)
        kill(agent->recorder, signal); /* it has not made its group yet */
}

/* Programs such as timeout(1) leave the process group. Only a daemon leaves the session, and is let be. */
static bool signal_session(const struct agent *agent, int signal)
{
    while (waitpid(-1, NULL, WNOHANG) > 0)
        ;
    id_list pids = {0};
    tasks_list_processes(&pids);
    bool has_any = false;
    array_for_each (pid, &pids)
        has_any |= getsid(*pid) == agent->recorder && kill(*pid, signal) == 0;
    array_deinit(&pids);
    return has_any;
}

static void end_session(const struct agent *agent)
{
    int signal = SIGTERM;
    for (int waited = 0; waited < 2 * GRACE && signal_session(agent, signal); waited += GRACE_STEP) {
        poll(NULL, 0, GRACE_STEP);
        signal = waited < GRACE ? 0 : SIGKILL;
    }
}

static void conclude(struct agent *agent, int status)
{
    agent->has_ended = true;
    if (agent->was_stopped)
        end_session(agent);
    for (int pipe = 0; pipe < PIPE_COUNT; pipe++) {
        for (int i = 0; pipe != PIPE_INPUT && i < MAX_LAST_READS && relay_pipe(agent, pipe); i++)
            ;
        close_pipe(agent, pipe);
    }
    channel_send_number(&agent->link, PACKET_ENDED, (uint64_t)shell_status(status));
}

static void follow_signals(struct agent *agent)
{
    if (signals_take(agent->signals) && !agent->was_stopped)
        stop(agent, SIGTERM);
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;)
        if (pid == agent->recorder && !agent->has_ended)
            conclude(agent, status);
}

static void obey(struct agent *agent, const struct packet *packet)
{
    switch (packet->kind) {
    case PACKET_INPUT:
        buffer_append(&agent->input, packet->payload.data, packet->payload.size);
        agent->input_has_ended = !packet->payload.size;
        break;
    case PACKET_CLOSE_OUTPUT:
        close_pipe(agent, PIPE_OUTPUT);
        break;
    case PACKET_STOP:
        stop(agent, packet_number(packet) == SIGINT ? SIGINT : SIGTERM);
        break;
    case PACKET_WANT:
        supplier_offer(&agent->supplier, packet->payload, &agent->link);
        break;
    case PACKET_GET:
        agent->supplier.is_sending = agent->supplier.size != 0;
        break;
    default:
        break;
    }
}

static void serve_once(struct agent *agent)
{
    struct channel *link = &agent->link;
    for (struct packet packet; channel_next(link, &packet);)
        obey(agent, &packet);
    feed_command(agent);
    if (agent->supplier.is_sending && !link->unsent.size) /* the recording goes first */
        supplier_send_piece(&agent->supplier, link);
    channel_ping_if_due(link);

    struct pollfd watches[WATCH_COUNT];
    watches[PIPE_INPUT] = (struct pollfd){agent->input.size ? agent->pipes[PIPE_INPUT] : -1, POLLOUT, 0};
    for (int pipe = PIPE_OUTPUT; pipe < PIPE_COUNT; pipe++) {
        /* A recorder that was asked to stop would not wait for a slow link. */
        const bool has_room = link->unsent.size < MAX_UNSENT || (pipe == PIPE_STREAM && agent->was_stopped);
        watches[pipe] = (struct pollfd){has_room ? agent->pipes[pipe] : -1, POLLIN, 0};
    }
    watches[WATCH_SIGNALS] = (struct pollfd){agent->signals, POLLIN, 0};
    channel_watch(link, true, watches + WATCH_LINK);
    poll(watches, WATCH_COUNT, PING_GAP);
    channel_transfer(link, watches + WATCH_LINK);
    for (int pipe = PIPE_OUTPUT; pipe < PIPE_COUNT; pipe++)
        if (watches[pipe].revents)
            relay_pipe(agent, pipe);
    follow_signals(agent);
}

static bool serve(struct agent *agent, agent_recorder *record, struct span arguments)
{
    struct error error;
    /* Orphans come here: a container's first process may never reap them, and they would seem to live. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    if (!start_recorder(agent, record, arguments))
        return false;
    agent->signals = signals_open(&error);
    while (agent->signals >= 0 && !agent->link.is_closed &&
           channel_clock() < agent->link.last_heard + SILENCE_LIMIT)
        serve_once(agent);
    for (int pipe = 0; pipe < PIPE_COUNT; pipe++)
        close_pipe(agent, pipe);
    if (!agent->has_ended)
        end_session(agent);
    return agent->has_ended;
}

int agent_main(agent_recorder *record)
{
    close(AGENT_PROGRAM_DESCRIPTOR);
    prctl(PR_SET_NAME, "unspool-record");
    signal(SIGUSR2, SIG_IGN); /* it is the host's to answer */
    struct agent agent = {.link = {.input = STDIN_FILENO, .output = STDOUT_FILENO}};
    struct packet packet;
    /* Without any input, it only shows that it can run here. */
    const bool is_done = !channel_await(&agent.link, &packet) ||
                         (packet.kind == PACKET_START && serve(&agent, record, packet.payload));
    supplier_deinit(&agent.supplier);
    buffer_deinit(&agent.input);
    channel_deinit(&agent.link);
    return !is_done;
}

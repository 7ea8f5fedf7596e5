/* Samples the first thread of a command with perf_event_open(), and prints a folded stack for each sample.
 *
 *     gcc -Wall -Werror sampler.c $(pkg-config --cflags --libs unspool) -o sampler
 *     ./sampler ./program ARGUMENT... | sort | uniq -c | sort -n
 */
#include <linux/perf_event.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <unspool/unspool.h>

/* The general registers, as bits of <asm/perf_regs.h>. */
#if defined __x86_64__
#define MASK 0xff01ff
#elif defined __i386__
#define MASK 0x1ff
#elif defined __aarch64__
#define MASK 0x1ffffffff
#elif defined __arm__
#define MASK 0xffff
#else /* riscv64 */
#define MASK 0xffffffff
#endif

enum {
    STACK_SIZE = 8192,
    RING_SIZE = 256 << 10,
    MAX_FRAMES = 256
};

static struct unspool *session;
static struct unspool_process *process;

static void check(enum unspool_status status)
{
    if (status < 0) {
        fprintf(stderr, "sampler: %s\n", unspool_error(session));
        exit(1);
    }
}

/* After the header: pid and tid, start, size, offset, device, inode, its generation, protection, path. */
static void take_mapping(const uint64_t *words)
{
    const struct unspool_mapping mapping = {.size = sizeof mapping,
                                            .path = (const char *)&words[9],
                                            .start = words[2],
                                            .end = words[2] + words[3],
                                            .offset = words[4],
                                            .inode = words[6]};
    check(unspool_process_map(process, &mapping));
}

/* After the header: the ABI, the registers, the room for the stack, the stack, and how much of it is valid.
 */
static void take_sample(const uint64_t *words)
{
    const uint64_t *room = &words[2 + __builtin_popcountll(MASK)];
    if (words[1] == PERF_SAMPLE_REGS_ABI_NONE || !*room)
        return;
    const uint64_t valid = room[1 + *room / 8];
    const struct unspool_snapshot snapshot = {.size = sizeof snapshot,
                                              .registers = &words[2],
                                              .register_mask = MASK,
                                              .stack = room + 1,
                                              .stack_size = (size_t)valid,
                                              .flags = valid < *room ? UNSPOOL_STACK_ENDS : 0};
    const struct unspool_stack *stack;
    const struct unspool_symbol *symbols[MAX_FRAMES];
    check(unspool_unwind(process, &snapshot, &stack));
    check(unspool_name(session, stack->frames, stack->count, symbols));
    if (stack->end != UNSPOOL_END_ROOT)
        printf("[%s];", unspool_end_text(stack->end));
    for (size_t i = stack->count; i--;)
        printf("%s%c", symbols[i]->function ? symbols[i]->function : "[unknown]", i ? ';' : '\n');
}

static void drain(struct perf_event_mmap_page *ring)
{
    static uint64_t words[8192];
    const char *data = (const char *)ring + ring->data_offset;
    while (ring->data_tail < __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE)) {
        const size_t start = (size_t)(ring->data_tail % RING_SIZE), to_end = RING_SIZE - start;
        const struct perf_event_header header = *(const struct perf_event_header *)(data + start);
        const size_t first = header.size < to_end ? header.size : to_end;
        memcpy(words, data + start, first);
        memcpy((char *)words + first, data, header.size - first);
        __atomic_store_n(&ring->data_tail, ring->data_tail + header.size, __ATOMIC_RELEASE);
        if (header.type == PERF_RECORD_MMAP2)
            take_mapping(words);
        else if (header.type == PERF_RECORD_SAMPLE)
            take_sample(words);
    }
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        fprintf(stderr, "usage: sampler COMMAND [ARGUMENT...]\n");
        return 2;
    }
    const pid_t child = fork();
    if (child <= 0) {
        if (child == 0 && raise(SIGSTOP) == 0) /* until the event is open */
            execvp(argv[1], argv + 1);
        perror(argv[1]);
        _exit(127);
    }
    waitpid(child, NULL, WUNTRACED);

    struct perf_event_attr attr = {.size = sizeof attr,
                                   .type = PERF_TYPE_SOFTWARE,
                                   .config = PERF_COUNT_SW_CPU_CLOCK,
                                   .sample_period = 1000000,
                                   .sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
                                   .sample_regs_user = MASK,
                                   .sample_stack_user = STACK_SIZE,
                                   .exclude_kernel = 1,
                                   .disabled = 1,
                                   .enable_on_exec = 1,
                                   .mmap = 1,
                                   .mmap2 = 1};
    struct pollfd event = {(int)syscall(SYS_perf_event_open, &attr, child, -1, -1, 0), POLLIN, 0};
    void *ring = event.fd < 0 ? MAP_FAILED
                              : mmap(NULL, (size_t)getpagesize() + RING_SIZE, PROT_READ | PROT_WRITE,
                                     MAP_SHARED, event.fd, 0);
    if (ring == MAP_FAILED) {
        perror("sampler: perf_event_open");
        kill(child, SIGKILL);
        return 1;
    }

    const struct unspool_options options = {.size = sizeof options, .max_frames = MAX_FRAMES};
    check(unspool_create(&options, &session));
    check(unspool_process_create(session, NULL, child, &process));
    kill(child, SIGCONT);
    while (!(event.revents & POLLHUP) && poll(&event, 1, -1) > 0)
        drain(ring);
    waitpid(child, NULL, 0);
    unspool_destroy(session);
    return 0;
}

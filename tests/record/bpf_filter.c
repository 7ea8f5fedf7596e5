/* Loads a BPF socket filter named by its first argument, and says so. For each number in its input, it sends
 * that many packets through the filter, on a socket pair of its own. */
#include <linux/bpf.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    CALLS = 1000,
};

static int load(const char *name)
{
    static struct bpf_insn code[CALLS + 2];
    for (int i = 0; i < CALLS; i++)
        code[i] = (struct bpf_insn){.code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_get_prandom_u32};
    code[CALLS] = (struct bpf_insn){.code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = 0}; /* drops the packet */
    code[CALLS + 1] = (struct bpf_insn){.code = BPF_JMP | BPF_EXIT};
    static union bpf_attr request = {.prog_type = BPF_PROG_TYPE_SOCKET_FILTER, .insn_cnt = CALLS + 2};
    request.insns = (unsigned long)code;
    request.license = (unsigned long)"";
    snprintf(request.prog_name, sizeof request.prog_name, "%s", name);
    return (int)syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof request);
}

int main(int count, char **arguments)
{
    const int filter = count == 2 ? load(arguments[1]) : -1;
    int ends[2];
    char line[32];
    if (filter < 0 || socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) != 0 ||
        setsockopt(ends[1], SOL_SOCKET, SO_ATTACH_BPF, &filter, sizeof filter) != 0)
        return 1;
    puts("loaded");
    fflush(stdout);
    while (fgets(line, sizeof line, stdin)) {
        for (long packets = strtol(line, NULL, 10); packets > 0; packets--)
            if (write(ends[0], "x", 1) != 1)
                return 1;
        puts("sent");
        fflush(stdout);
    }
    return 0;
}

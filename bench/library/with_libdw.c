/* As libdwfl.h advises: one Dwfl, each module reported once, and the state attached through callbacks. */
#include "contender.h"

#include <elfutils/libdwfl.h>

enum {
    TID = 1,
};

static Dwfl *dwfl;
static const struct snapshot *current;

static pid_t next_thread(Dwfl *unused, void *argument, void **thread)
{
    (void)unused, (void)argument;
    const bool is_first = !*thread;
    *thread = &current;
    return is_first ? TID : 0;
}

static bool get_thread(Dwfl *unused, pid_t tid, void *argument, void **thread)
{
    (void)unused, (void)tid, (void)argument, (void)thread;
    return true;
}

static bool read_memory(Dwfl *unused, Dwarf_Addr address, Dwarf_Word *word, void *argument)
{
    (void)unused, (void)argument;
    return read_word(current->stack, address - current->registers[SP_SLOT], word);
}

static bool set_registers(Dwfl_Thread *thread, void *argument)
{
    (void)argument;
    Dwarf_Word values[DWARF_REGISTER_COUNT];
    for (size_t i = 0; i < DWARF_REGISTER_COUNT; i++)
        values[i] = dwarf_register(current, i);
    return dwfl_thread_state_registers(thread, 0, DWARF_REGISTER_COUNT, values);
}

static void set_up(const struct process *process)
{
    static const Dwfl_Callbacks files = {.find_elf = dwfl_build_id_find_elf,
                                         .find_debuginfo = dwfl_standard_find_debuginfo};
    static const Dwfl_Thread_Callbacks state = {.next_thread = next_thread,
                                                .get_thread = get_thread,
                                                .memory_read = read_memory,
                                                .set_initial_registers = set_registers};
    dwfl = dwfl_begin(&files);
    array_for_each (code, &process->code)
        if (!dwfl_report_elf(dwfl, code->recorded_path, code->path, -1, code->bias, true))
            abort();
    if (dwfl_report_end(dwfl, NULL, NULL) != 0 || !dwfl_attach_state(dwfl, NULL, TID, &state, NULL))
        abort();
}

static int take_frame(Dwfl_Frame *frame, void *trace)
{
    Dwarf_Addr pc;
    bool is_activation;
    return dwfl_frame_pc(frame, &pc, &is_activation) && trace_add(trace, pc, !is_activation) ? DWARF_CB_OK
                                                                                             : DWARF_CB_ABORT;
}

static void unwind(const struct snapshot *snapshot, struct trace *trace)
{
    current = snapshot;
    dwfl_getthread_frames(dwfl, TID, take_frame, trace);
}

const struct contender with_libdw = {"libdw", set_up, unwind};

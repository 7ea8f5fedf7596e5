#include "record/waits/made_up.h"

#include "perfdata/writer.h"
#include "record/sampling/registers.h"

enum {
    WORD = sizeof(uint64_t),
};

static void append_origin(struct buffer *record, uint32_t pid, uint32_t tid, uint64_t time)
{
    buffer_append_u32(record, pid);
    buffer_append_u32(record, tid);
    buffer_append_u64(record, time);
    buffer_append_u64(record, 0); /* the processor */
}

/* A snapshot that fills its room means that the stack goes on. */
static void append_snapshot(struct buffer *record, struct span stack, size_t most)
{
    const size_t room = stack.size ? MIN((stack.size + WORD) / WORD * WORD, most) : 0;
    buffer_append_u64(record, room);
    if (!room)
        return;
    buffer_append(record, stack.data, stack.size);
    buffer_fill(record, 0, room - stack.size);
    buffer_append_u64(record, stack.size);
}

void make_look_sample(const struct sighting *sighting, const struct perf_event_attr *attr, uint64_t id,
                      struct buffer *record)
{
    const struct look *look = &sighting->look;
    const bool has_stack = sighting->result == LOOK_SAW_STACK;
    record_begin(record, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);
    buffer_append_u64(record, id);
    buffer_append_u64(record, has_stack ? look->pc : 0);
    append_origin(record, sighting->pid, sighting->tid, sighting->time);
    buffer_append_u64(record, 0); /* the length of the chain */
    if (attr->sample_type & PERF_SAMPLE_STACK_USER) {
        buffer_append_u64(record, !has_stack        ? PERF_SAMPLE_REGS_ABI_NONE
                                  : look->is_32_bit ? PERF_SAMPLE_REGS_ABI_32
                                                    : PERF_SAMPLE_REGS_ABI_64);
        /* They lie in the order of their bits, and only RISC-V has pc before sp. */
        const bool is_pc_first = attr->sample_regs_user & REGISTER_RISCV_PC;
        const uint64_t registers[] = {is_pc_first ? look->pc : look->sp, is_pc_first ? look->sp : look->pc};
        buffer_append(record, registers, has_stack ? sizeof registers : 0);
        append_snapshot(record, buffer_span(&look->stack), attr->sample_stack_user);
    }
    record_end(record);
}

static void make_mark(uint32_t type, enum switch_mark_cause cause, uint32_t pid, uint32_t tid, uint64_t time,
                      struct buffer *record)
{
    const uint64_t time_and_ids[] = {time, SWITCH_MARK_ID, cause};
    record_begin(record, type, 0);
    buffer_append(record, time_and_ids, sizeof time_and_ids);
    append_origin(record, pid, tid, time);
    buffer_append_u64(record, SWITCH_MARK_ID);
    record_end(record);
}

void make_switch_mark(bool is_recording, enum switch_mark_cause cause, uint64_t time, struct buffer *record)
{
    make_mark(is_recording ? PERF_RECORD_UNTHROTTLE : PERF_RECORD_THROTTLE, cause, UINT32_MAX, UINT32_MAX,
              time, record);
}

void make_runnable_mark(const struct sighting *sighting, struct buffer *record)
{
    make_mark(PERF_RECORD_UNTHROTTLE, sighting->is_starved ? MARK_OF_STARVED : MARK_OF_RUNNABLE,
              sighting->pid, sighting->tid, sighting->time, record);
}

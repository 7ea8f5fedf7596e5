/* The samples that stand for looks at blocked threads, as a reader finds them. */
#include "support/unit.h"

#include "perfdata/records.h"
#include "perfdata/register_names.h"
#include "perfdata/sample.h"
#include "record/sampling/registers.h"
#include "record/waits/made_up.h"

#include <strings.h>

enum {
    SP = 0x7ff000,
    PC = 0x401000,
};

static uint64_t register_named(const struct sample *sample, enum arch arch, const char *name)
{
    struct cursor values = cursor_over(sample->user_registers, false);
    for (unsigned bit = 0; bit < 64; bit++) {
        if (!(sample->event->user_register_mask >> bit & 1))
            continue;
        const uint64_t value = cursor_u64(&values);
        if (strcasecmp(register_name(arch, bit), name) == 0)
            return value;
    }
    return 0;
}

TEST(sp_and_pc_come_back_on_every_architecture)
{
    const struct sighting sighting = {.result = LOOK_SAW_STACK, .look = {.sp = SP, .pc = PC}};
    struct buffer bytes = {0};
    for (enum arch arch = ARCH_UNKNOWN + 1; arch < ARCH_COUNT; arch++) {
        const struct perf_event_attr attr = {.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP |
                                                            PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                                                            PERF_SAMPLE_CPU | PERF_SAMPLE_CALLCHAIN |
                                                            PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
                                             .sample_regs_user = registers_for_looks(arch)};
        make_look_sample(&sighting, &attr, 1, &bytes);

        const struct event event = {.sample_type = attr.sample_type,
                                    .user_register_mask = attr.sample_regs_user,
                                    .user_register_count = 2};
        struct record record = {.bytes = buffer_span(&bytes)};
        record_read_header(&record, bytes.data);
        struct sample sample;
        assert_true(sample_decode(&record, &event, &sample, NULL));
        const bool is_x86 = arch == ARCH_X86_64 || arch == ARCH_I386;
        assert_int_equal(register_named(&sample, arch, "sp"), SP);
        assert_int_equal(register_named(&sample, arch, is_x86 ? "ip" : "pc"), PC);
    }
    buffer_deinit(&bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(sp_and_pc_come_back_on_every_architecture)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

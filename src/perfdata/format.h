/* Constants of perf.data that <linux/perf_event.h> lacks: perf's own, and those newer than some hosts'
 * headers. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>

#define PERFDATA_MAGIC UINT64_C(0x32454c4946524550) /* "PERFILE2" on a little-endian writer */
/* The recorder's, in a PERF_RECORD_LOST that counts only other records. */
#define LOST_ID_OF_NO_SAMPLES UINT64_MAX
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

enum {
    FILE_HEADER_SIZE = 104,
    PIPE_HEADER_SIZE = 16,
    RECORD_HEADER_SIZE = 8,
    RECORD_MAX_SIZE = 0xffff,
    FEATURE_BITS = 256,
    FILE_SECTION_SIZE = 16,
};

/* How a file's header points to its other parts. */
struct file_section {
    uint64_t offset, size;
};

/* The notes on a finished chain end a sample's raw data, and themselves end in a tail: their offset in that
 * data as 16 bits, the low byte first; the signature; the version. */
#define NOTES_SIGNATURE "CHAIN"

enum {
    NOTES_VERSION = 2,
    NOTES_TAIL_SIZE = 8,
};

enum record_type {
    RECORD_KSYMBOL = 17,
    RECORD_CALLCHAIN_DEFERRED = 22,
    RECORD_HEADER_ATTR = 64, /* this and all later ones are written by perf, not by the kernel */
    RECORD_HEADER_EVENT_TYPE = 65,
    RECORD_HEADER_TRACING_DATA = 66,
    RECORD_HEADER_BUILD_ID = 67,
    RECORD_FINISHED_ROUND = 68,
    RECORD_AUXTRACE = 71,
    RECORD_EVENT_UPDATE = 78,
    RECORD_HEADER_FEATURE = 80,
    RECORD_COMPRESSED = 81,
    RECORD_FINISHED_INIT = 82,
    RECORD_COMPRESSED2 = 83,
    RECORD_SIMPLEPERF_EVENT_ID = 0x8006,
};

enum record_misc {
    MISC_COMM_EXEC = 1 << 13,
    MISC_FORK_SYNTHESIZED = 1 << 13,
    MISC_MMAP_DATA = 1 << 13,
    MISC_SWITCH_OUT = 1 << 13,
    MISC_SWITCH_PREEMPTED = 1 << 14,
    MISC_MMAP_BUILD_ID = 1 << 14,
    MISC_BUILD_ID_SIZE = 1 << 15,
    MISC_LOST_SAMPLES_FILTERED = 1 << 15,
};

/* Offsets in a recorded perf_event_attr, whose size and byte order need not be the host's. */
enum attr_field {
    ATTR_TYPE = 0,
    ATTR_SIZE = 4,
    ATTR_CONFIG = 8,
    ATTR_PERIOD = 16,
    ATTR_SAMPLE_TYPE = 24,
    ATTR_READ_FORMAT = 32,
    ATTR_FLAGS = 40,
    ATTR_BRANCH_SAMPLE_TYPE = 72,
    ATTR_USER_REGISTERS = 80,
    ATTR_USER_STACK_SIZE = 88,
    ATTR_CLOCK = 92,
    ATTR_MAX_STACK = 108,
};

enum attr_flag {
    FLAG_INHERIT = 1,
    FLAG_EXCLUDE_USER = 4,
    FLAG_EXCLUDE_KERNEL = 5,
    FLAG_FREQUENCY = 10,
    FLAG_PRECISE_LOW = 15,
    FLAG_PRECISE_HIGH = 16,
    FLAG_SAMPLE_ID_ALL = 18,
    FLAG_EXCLUDE_USER_CHAIN = 22,
    FLAG_USE_CLOCK = 25,
    FLAG_CONTEXT_SWITCH = 26,
    FLAG_DEFER_CHAIN = 38,
    FLAG_DEFER_OUTPUT = 39,
};

enum {
    READ_FORMAT_LOST = 1 << 4,
    BRANCH_HARDWARE_INDEX = 1 << 17,
    BRANCH_COUNTERS = 1 << 19,
    SAMPLE_WEIGHT_STRUCT = 1 << 24,
    CLOCK_DATA_VERSION = 1,
    KSYMBOL_TYPE_BPF = 1,
    KSYMBOL_TYPE_OUT_OF_LINE = 2,
    KSYMBOL_UNREGISTER = 1 << 0,
};

enum feature {
    FEATURE_TRACING_DATA = 1,
    FEATURE_BUILD_ID = 2,
    FEATURE_HOSTNAME = 3,
    FEATURE_OSRELEASE = 4,
    FEATURE_VERSION = 5,
    FEATURE_ARCH = 6,
    FEATURE_NRCPUS = 7,
    FEATURE_CPUDESC = 8,
    FEATURE_CPUID = 9,
    FEATURE_TOTAL_MEM = 10,
    FEATURE_CMDLINE = 11,
    FEATURE_EVENT_DESC = 12,
    FEATURE_CPU_TOPOLOGY = 13,
    FEATURE_NUMA_TOPOLOGY = 14,
    FEATURE_PMU_MAPPINGS = 16,
    FEATURE_GROUP_DESC = 17,
    FEATURE_AUXTRACE = 18,
    FEATURE_CACHE = 20,
    FEATURE_SAMPLE_TIME = 21,
    FEATURE_DIR_FORMAT = 24,
    FEATURE_COMPRESSED = 27,
    FEATURE_CLOCK_DATA = 29,
    FEATURE_E_MACHINE = 33,
};

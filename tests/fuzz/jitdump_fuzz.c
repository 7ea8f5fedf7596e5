#include "fuzz.h"
#include "jit/jitdump_lines.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct jitdump dump;
    struct code_log log = {0};
    struct error error;
    jitdump_read((struct span){data, size}, &dump, &log, &error);
    code_log_index(&log);
    array_for_each (version, &log.versions) {
        const uint64_t last = version->size - 1;
        const struct code_version *found = code_log_find(
            &log, &(struct code_query){.address = version->address + last, .time = version->since});
        if (!found || found->since != version->since ||
            code_log_at_position(&log, version->position + last) != version)
            abort();
        struct span file;
        uint32_t line;
        if (jitdump_find_line(&dump, version, last, &file, &line) &&
            (file.data < data || file.data + file.size > data + size))
            abort();
        code_log_is_contested(&log, version->address, version);
    }
    code_log_deinit(&log);
    return 0;
}

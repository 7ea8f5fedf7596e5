#include "fuzz.h"
#include "jit/perf_map.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buffer text = {0};
    struct code_log log = {0};
    buffer_append(&text, data, size);
    perf_map_read(&text, &log);
    code_log_index(&log);
    array_for_each (version, &log.versions) {
        /* Its own line names its address, or a later one; and a name ends with its line. */
        const struct code_version *found =
            code_log_find(&log, &(struct code_query){.address = version->address});
        if (!found || found < version || strpbrk(version->name, "\r\n"))
            abort();
    }
    code_log_deinit(&log);
    buffer_deinit(&text);
    return 0;
}

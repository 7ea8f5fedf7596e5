#include "record/output/file_options.h"

#include "record/system/numbers.h"

enum {
    DEFAULT_WINDOW_SIZE = 8 << 20,
    LEAST_WINDOW_SIZE = 4 << 10,
};

bool file_options_parse_window(struct file_options *files, struct span text)
{
    uint64_t size = DEFAULT_WINDOW_SIZE;
    if (text.size && !parse_size(text, SIZE_MAX / 2, &size))
        return false;
    files->window_size = (size_t)size;
    return size >= LEAST_WINDOW_SIZE;
}

/* As in perf, the case of the unit tells minutes from megabytes. */
static bool parse_condition(struct file_options *files, struct span text)
{
    static const char time_units[] = "smhd";
    static const uint64_t seconds[] = {1, 60, 3600, 86400};
    if (span_is(text, "signal"))
        return files->switches_on_signal = true;
    struct span unit = text;
    uint64_t count;
    if (!take_decimal(&unit, &count) || unit.size != 1)
        return false;
    const char *time_unit = strchr(time_units, unit.data[0]);
    if (!time_unit)
        return parse_size(text, INT64_MAX, &files->switch_size);
    return count &&
           !__builtin_mul_overflow(count, seconds[time_unit - time_units] * 1000000000,
                                   &files->switch_time) &&
           files->switch_time <= INT64_MAX;
}

bool file_options_parse_switch(struct file_options *files, struct span text)
{
    if (!text.size)
        return files->switches_on_signal = true;
    do {
        if (!parse_condition(files, take_until(&text, ",")))
            return false;
    } while (take_prefix(&text, ","));
    return true;
}

bool file_options_check(const struct file_options *files, bool has_max_size, struct error *error)
{
    if (files->max_count && !is_switching(files) && !files->window_size)
        return fail(error, "--switch-max-files needs --switch-output or --overwrite");
    if (files->window_size && (has_max_size || files->switch_size))
        return fail(error, "--overwrite has a size of its own: give none to --%s",
                    has_max_size ? "max-size" : "switch-output");
    return true;
}

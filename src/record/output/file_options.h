/* The options that say which files a recording becomes. */
#pragma once

#include "base/error.h"
#include "base/span.h"

/* Zero where not given. */
struct file_options {
    size_t window_size;
    bool switches_on_signal;
    uint64_t switch_size;
    uint64_t switch_time; /* in nanoseconds */
    uint64_t max_count;
    bool has_timestamp;
};

/* Of --overwrite and --switch-output. Both take an empty text for their default. */
bool file_options_parse_window(struct file_options *files, struct span text);
bool file_options_parse_switch(struct file_options *files, struct span text);

bool file_options_check(const struct file_options *files, bool has_max_size, struct error *error);

static inline bool is_switching(const struct file_options *files)
{
    return files->switches_on_signal || files->switch_size || files->switch_time;
}

static inline bool names_files_by_time(const struct file_options *files)
{
    return files->has_timestamp || is_switching(files);
}

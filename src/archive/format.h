/* The names in an archive. docs/archives.md describes the format. */
#pragma once

#define ARCHIVE_VERSION_MEMBER "unspool-archive"
#define ARCHIVE_RECORDING_MEMBER "perf.data"
#define ARCHIVE_FILES_FOLDER "files"
#define ARCHIVE_JIT_FOLDER "jit"

enum {
    ARCHIVE_VERSION = 1,
};

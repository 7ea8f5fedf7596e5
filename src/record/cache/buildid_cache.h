/* Adds binaries to perf's build-id cache, where perf and unspool both look for them:
 *
 *   PATH/ID/elf        a copy, never a hard link, which a build that writes in place would spoil
 *   PATH/ID/unspool    empty; its time is that of the entry's last use
 *   .build-id/I/D      a link to PATH/ID
 *   .without-id/NAME   a link to .build-id/I/D/elf, where ID is a digest: see locate/search/cache_alias.h
 *
 * Only entries of just these two files count towards the limit, and only they are ever removed. Several
 * programs may add at once. One `struct buildid_cache` is for one thread at a time. */
#pragma once

#include "base/build_id.h"
#include "base/error.h"

#define BUILDID_CACHE_DEFAULT_LIMIT (UINT64_C(2) << 30)

struct buildid_cache {
    char *folder;
    uint64_t limit;
    int64_t opened_at; /* in nanoseconds of the real time, as are all times here */
    uint64_t size;     /* as last counted, plus what has been added since */
    bool is_counted;
};

/* What an ELF file is kept under: its build-id, or else a digest of its bytes. None for any other file. */
struct build_id buildid_cache_id_of(int descriptor);

/* Writes nothing yet. `cache` needs buildid_cache_deinit() whatever the result. */
bool buildid_cache_init(struct buildid_cache *cache, uint64_t limit, struct error *error);
void buildid_cache_deinit(struct buildid_cache *cache);

/* Whether it has that build, which then counts as just used. */
bool buildid_cache_use(const struct buildid_cache *cache, const struct build_id *id);

/* Copies the file behind `descriptor`, unless the cache has as good a copy. It must be a whole ELF file of
 * that `id`. `path` is where it ran, and may come from an untrusted recording. */
bool buildid_cache_add(struct buildid_cache *cache, const struct build_id *id, const char *path,
                       int descriptor, struct error *error);
/* Lets `alias`, a path from cache_alias_path(), lead to the entry of `id` for as long as that is kept. */
bool buildid_cache_add_alias(const struct build_id *id, const char *alias, struct error *error);

/* A body of special knowledge about other people's code: a language's runtime, a library, a compiler's trick.
 * Each has a file in runtimes/. All hooks are optional, and are called in the order of runtimes/table.c. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct arena;
struct candidates;
struct generated_site;
struct rule_search;
struct site;
struct site_cache;
struct site_context;
struct snapshot_walk;
struct step;

struct runtime {
    const char *name; /* as `script -F +via` prints it */

    /* Once for each site in a file. What a runtime learns, it keeps in a note: see site_add_note(). */

    /* May change the role that the site has been given. */
    void (*classify)(const struct site_context *context);
    /* Sees what the tables say. True if it has added all the rules that the site is to have. */
    bool (*find_rules)(const struct rule_search *search);
    /* May change what has been found out about the site's frame record. */
    void (*examine_record)(const struct site_context *context);

    /* For a site in a generated function that came without its code, and whose producer has this name. */
    void (*describe_generated)(struct generated_site *generated);
    bool describes_known_code; /* also if it came with its code */

    /* In a chain that skips the caller of `below` and goes on with `next`: the distance from that entry to
     * the skipped return address, or zero. */
    int64_t (*find_skipped_call)(struct arena *arena, const struct site *below, struct site *next);

    /* For a site whose code is not at hand. */

    /* May add rules. */
    void (*describe_missing)(struct site *site, struct candidates *candidates);
    /* In a chain, where it comes after `callee`: the site to take in its place, or else the same. */
    struct site *(*identify_entry)(struct site_cache *cache, const struct site *callee, struct site *site);

    /* During a walk through a snapshot, on leaving the frame at `depth`. */

    /* May veto or replace any step out of a site that has `is_watched` set. */
    void (*check_step)(const struct snapshot_walk *walk, size_t depth, struct site *site, struct step *step);
    /* For a step that has failed: whether that is because the caller is on another stack. */
    bool (*switches_stack)(const struct snapshot_walk *walk, size_t depth, struct site *site);
    /* For a step that has failed otherwise, and not for want of a larger snapshot. True if the step, replaced
     * or not, is the last word. */
    bool (*recover)(const struct snapshot_walk *walk, size_t depth, struct site *site, struct step *step);
};

extern const struct runtime *const runtimes[]; /* ends in null */

/* For the `runtime` of a rule that it makes. */
uint8_t runtime_via(const struct runtime *runtime);

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names.
#define for_each_runtime_with(hook, item)                                             \
    for (const struct runtime *const *next = runtimes, *item; (item = *next); next++) \
        if (item->hook)
// NOLINTEND(bugprone-macro-parentheses)

/* The course of every command that adds samples up: read, count, name, write, conclude. */
#pragma once

#include "cli/command.h"
#include "profile/tally.h"

struct counting {
    /* A failed write is left in the sink. */
    void (*write)(const struct tally *tally, const void *options, struct sink *sink);
    /* May refuse the tally before anything is written. Null accepts any. */
    bool (*check)(const struct tally *tally, const void *options, struct error *error);
    const void *options;
    bool by_thread, by_cpu, by_cgroup, by_host, by_address, with_times; /* for the store */
    bool by_state;                                                      /* for the query */
    bool needs_only_store; /* and no store_resolver(), so a stream's processes can be forgotten as they end */
    bool shows_all_events;
    bool is_binary;
    bool uses_pager;
};

enum exit_status counting_run(const struct invocation *invocation, const struct counting *counting);

/* The same in steps, for a command that may fail in between, or reads more than once. */
struct counted {
    struct tally tally;
    struct store *store;
    struct resolver *resolver; /* of a single recording, which stays open */
    struct resolver_options options;
};

/* Reads the invocation's inputs. Also after a failure, `counted` needs counted_deinit(). */
bool counting_read(const struct invocation *invocation, const struct counting *counting,
                   struct counted *counted, struct error *error);
enum exit_status counting_conclude(const struct invocation *invocation, const struct tally *tally);
void counted_deinit(struct counted *counted);

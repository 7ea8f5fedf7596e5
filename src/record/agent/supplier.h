/* Gives the host the binaries that it asks for, one at a time. */
#pragma once

#include "record/agent/channel.h"

/* A zeroed one has nothing on offer. */
struct supplier {
    int descriptor; /* if `size` is not zero */
    uint64_t size, sent;
    bool is_sending;
};

void supplier_deinit(struct supplier *supplier);

/* Answers a PACKET_WANT. */
void supplier_offer(struct supplier *supplier, struct span payload, struct channel *channel);
/* While it `is_sending`. */
void supplier_send_piece(struct supplier *supplier, struct channel *channel);

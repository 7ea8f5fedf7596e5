/* A record other than a sample, kept because later samples may depend on it. */
#pragma once

#include "base/array.h"
#include "perfdata/records.h"

#define NOT_RETIRED UINT32_MAX

struct kept_record {
    uint32_t born, retired; /* epochs: in which it was added, and after which no sample needs it */
    bool is_needed;         /* the result of the latest marking */
    bool is_flattened;      /* of a FORK: copies of the mappings that it inherits follow it */
    uint16_t size;
    uint8_t bytes[];
};

struct kept_slot {
    uint64_t time;
    struct kept_record *record;
};

typedef ARRAY(struct kept_slot) kept_list;

static inline void kept_list_add(kept_list *list, struct span bytes, uint64_t time, uint32_t epoch)
{
    struct kept_record *kept = allocate(1, sizeof *kept + bytes.size);
    kept->born = epoch;
    kept->retired = NOT_RETIRED;
    kept->is_needed = true;
    kept->size = (uint16_t)bytes.size;
    memcpy(kept->bytes, bytes.data, bytes.size);
    array_push(list, (struct kept_slot){time, kept});
}

static inline struct record record_of_slot(struct kept_slot slot)
{
    struct record record = {.time = slot.time, .bytes = {slot.record->bytes, slot.record->size}};
    record_read_header(&record, slot.record->bytes);
    return record;
}

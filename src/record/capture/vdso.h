/* The vDSO, which is in no file on the machine. A 64-bit kernel has a second one for 32-bit tasks. */
#pragma once

#include "record/capture/stream.h"

/* Zeroed at first. */
struct vdsos {
    struct {
        bool is_embedded;
        struct build_id id;
    } of_width[2]; /* 32 bits, 64 bits */
};

/* Embeds the recorder's own: unlike a recorded process, that one cannot have ended. */
void vdsos_embed_own(struct vdsos *vdsos, struct stream *stream);

/* The build-id of the vDSO that thread `tid` has at `mapping`. One that is not embedded yet is read from that
 * thread's memory. */
struct build_id vdsos_identify(struct vdsos *vdsos, struct stream *stream, uint32_t tid,
                               const struct task_mapping *mapping);

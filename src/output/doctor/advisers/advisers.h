/* One function for each problem, which words its advice. */
#pragma once

#include "output/doctor/advice.h"

/* What an adviser is given. */
struct consultation {
    struct advice *advice;
    const struct doctor_report *report;
    const struct finding *finding;
    const struct binary_identity *recorded; /* null if no binary is at fault */
};

#define set_title(consultation, ...) ((consultation)->advice->title = format_string(__VA_ARGS__))
#define set_detail(consultation, ...) ((consultation)->advice->detail = format_string(__VA_ARGS__))
/* `word` names the remedy for programs, and for the test that follows it: see tests/doctor/remedies.py. */
#define add_remedy(consultation, word, ...) \
    array_push(&(consultation)->advice->remedies, (struct remedy){word, format_string(__VA_ARGS__)})

#define C_FRAME_POINTERS "-fno-omit-frame-pointer"
#define RUST_FRAME_POINTERS "RUSTFLAGS=-Cforce-frame-pointers=yes"
#define OCAML_FRAME_POINTERS \
    "an OCaml that keeps frame pointers (opam's ocaml-option-fp; on arm64, 5.4 or later)"

/* files.c */
void advise_missing(const struct consultation *c);
void advise_mismatch(const struct consultation *c);
void ask_for_debug_file(const struct consultation *c);
void advise_stripped(const struct consultation *c);
void advise_kernel_names(const struct consultation *c);

/* snapshots.c */
void advise_truncated(const struct consultation *c);
void advise_no_rule(const struct consultation *c);
void advise_bad_memory(const struct consultation *c);
void advise_stack_switch(const struct consultation *c);
void advise_signal_stack(const struct consultation *c);
void advise_untouched_page(const struct consultation *c);

/* chains.c */
/* On 32-bit ARM and riscv64 they break in any library, and Go has no frame pointers on i386. */
bool chains_can_be_whole(const struct consultation *c);
void advise_no_frame_pointers(const struct consultation *c);
void advise_leaf_gap(const struct consultation *c);
void advise_no_link_register(const struct consultation *c);
void advise_frame_layout(const struct consultation *c);
void advise_kernel_limit(const struct consultation *c);

/* generated.c */
void advise_generated_names(const struct consultation *c);
void advise_generated_frames(const struct consultation *c);

/* recording.c */
void advise_architecture(const struct consultation *c);
void advise_look(const struct consultation *c);
void advise_depth_limit(const struct consultation *c);
void advise_lbr(const struct consultation *c);
void advise_uretprobe(const struct consultation *c);
void advise_not_recorded(const struct consultation *c);
void advise_unmapped(const struct consultation *c);
void advise_snapshot_not_kept(const struct consultation *c);
void advise_lost(const struct consultation *c);

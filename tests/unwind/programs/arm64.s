// Labels that start with "at_" are places for samples and return addresses.
        .macro function name
        .globl \name
        .type \name, %function
\name:  .cfi_startproc
        .endm
        .macro end name
        .cfi_endproc
        .size \name, . - \name
        .endm
        .macro link                     // as gcc describes it: the CFA stays with sp
        stp x29, x30, [sp, -16]!
        .cfi_def_cfa_offset 16
        .cfi_offset 29, -16
        .cfi_offset 30, -8
        .endm

        function _start
        .cfi_undefined 30
        bl main
at_start:
        brk 0
        end _start

        function main
        link
        mov x29, sp
        bl parent
at_main:
        blr x0
at_main_by_pointer:
        ldp x29, x30, [sp], 16
        ret
        end main

        function parent
at_entry:
        link
at_unlinked:
        mov x29, sp
at_linked:
        bl leaf
at_parent:
        bl parent
at_recursion:
        bl raises
at_raised:
        ldp x29, x30, [sp], 16          // as clang 14 describes it: not at all
at_return:
        ret
        end parent

        function leaf
        nop
at_leaf:
        ret
        end leaf

        function unchained
        str x30, [sp, -16]!
        .cfi_def_cfa_offset 16
        .cfi_offset 30, -16
        bl parent
at_unchained:
        ldr x30, [sp], 16
        ret
        end unchained

        function raises
        link
        mov x29, sp
        bl leaf
at_stale:
        mov x8, 131                     // tgkill
        svc 0
        ldp x29, x30, [sp], 16
        ret
        end raises

        .globl restorer
        .type restorer, %function
restorer:
at_restorer:
        mov x8, 139
        svc 0
        .size restorer, . - restorer

        function clone
at_past_restorer:
        mov x8, 220
        svc 0
at_cloned:
        cbz x0, 1f
        ret
1:      blr x1
        mov x8, 93
        svc 0
        end clone

// Roots, and parts of functions that lie apart from them. Labels that start with "at_" are places.
        .macro function name
        .globl \name
        .type \name, %function
\name:
        .endm
        .macro end name
        .size \name, . - \name
        .endm
        .macro saved                    // as gcc describes it, with no word of x29's new value
        .cfi_def_cfa_offset 16
        .cfi_offset 29, -16
        .cfi_offset 30, -8
        .endm
        .macro split name, link
        function \name
        .cfi_startproc
        stp x29, x30, [sp, -16]!
        saved
        \link
        bl leaf
at_\name:
        cbz x0, \name\()_rejoins
        cbz x1, \name\()_dies
        b \name\()_veneer
1:      ldp x29, x30, [sp], 16
        .cfi_def_cfa_offset 0
        .cfi_restore 29
        .cfi_restore 30
        ret
        .cfi_endproc
        end \name

        function \name\()_rejoins
        .cfi_startproc
        saved
        bl leaf
at_\name\()_rejoins:
        adr x16, 1b                     // as in BOLT's stubs for long jumps
        br x16
        .cfi_endproc
        end \name\()_rejoins

        function \name\()_dies
        .cfi_startproc
        saved
at_\name\()_dying:
        bl leaf
at_\name\()_dies:
        brk 0
        .cfi_endproc
        end \name\()_dies

        function \name\()_veneer
at_\name\()_veneer:
        ldr x2, [x0]
        b 1b
        end \name\()_veneer
        .endm

        function _start
        .cfi_startproc
        .cfi_undefined 30
        bl main
at_start:
        brk 0
        .cfi_endproc
        end _start

        function main
        .cfi_startproc
        stp x29, x30, [sp, -16]!
        saved
        mov x29, sp
        bl linking
at_main:
        blr x0
at_main_by_pointer:
        ldp x29, x30, [sp], 16
        ret
        .cfi_endproc
        end main

        function leaf
        .cfi_startproc
at_leaf:
        ret
        .cfi_endproc
        end leaf

        split linking, "mov x29, sp"
        split padding, nop              // it saves x29 only to fill a pair

        function entry_stub
        mov x0, x20
        blr x19
at_entry_stub:
        brk 0
        end entry_stub

        function start_context
at_start_context:
        mov x0, x19
        cbnz x0, leaf
        b leaf
        end start_context

        function calling_start_context  // glibc 2.41's
at_calling_start_context:
        hint 34
        blr x20
at_coroutine_end:
        mov x0, x19
        cbnz x0, leaf
        b leaf
        end calling_start_context

        function make_context
        adr x1, at_finish
        ret
at_finish:
        mov x0, 0
        bl leaf
        end make_context

        function jumped_to              // musl's caller of main(), which has no table
        stp x29, x30, [sp, -16]!
        bl leaf
        blr x19
at_jumped_to:
        bl leaf
        brk 0
        end jumped_to

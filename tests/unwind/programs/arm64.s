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

        function forgets_lr             // it never returns, and its CFI still has the caller in x30
        bl leaf
at_forgotten:
        brk 0
        end forgets_lr

        function reads_lr               // the same by an expression, which no analysis doubts
        .cfi_def_cfa_offset 16
        .cfi_escape 0x16, 30, 2, 0x8e, 0
        bl leaf
at_read:
        brk 0
        end reads_lr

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

        function large                  // its epilogue is too long to see where x12 comes from
        mov x12, 4112
        sub sp, sp, x12
        .cfi_def_cfa_offset 4112
        stp x29, x30, [sp]
        .cfi_offset 29, -4112
        .cfi_offset 30, -4104
        mov x29, sp
        bl leaf
        mov x12, 4112
        ldp x29, x30, [sp]
        .rept 8
        add x0, x0, 1
        .endr
at_large_epilogue:
        add sp, sp, x12
        ret
        end large

        function switches
        link
        mov x29, sp
        .cfi_def_cfa 29, 16
        str x0, [sp, -16]!
        bl leaf
at_argument_release:
        add sp, sp, 16
        add x1, x19, w0, sxtb 2
        br x1
        ldp x29, x30, [sp], 16
        ret
at_thunk:                               // as gcc -mharden-sls puts one within a function's CFI
        mov x16, x1
        br x16
        end switches

        function outlines               // as clang -Oz does it
        link
        mov x29, sp
        .cfi_def_cfa 29, 16
        ldp x29, x30, [sp], 16
        mov x2, x30
        bl leaf
at_outlined:
        mov x30, x2
        ret
        end outlines

        .macro saving name, first, second
        function \name
        stp x29, x30, [sp, -32]!
        .cfi_def_cfa_offset 32
        .cfi_offset 29, -32
        .cfi_offset 30, -24
        mov x29, sp
        stp x\first, x\second, [sp, 16]
        .cfi_offset \first, -16
        .cfi_offset \second, -8
        bl leaf
at_\name:
        bl leaf
        brk 0
        end \name
        .endm
        saving resolver, 0, 8
        saving raise_exception, 0, 1           // as the C++ runtime, which returns in these registers

large_leaf:                             // without a table or a symbol
        mov x12, 4112
        sub sp, sp, x12
        cbz x0, 1f
at_large_leaf:
        nop
1:      add sp, sp, x12
        ret

        function jumps_back             // as glibc's longjmp, whose CFI describes the buffer
        .cfi_def_cfa 0, 0
        .cfi_offset 30, 88
        stp x29, x30, [sp, -16]!
        mov x29, sp
        bl leaf
at_before_jump:
        ldp x29, x30, [sp], 16
        ldr x29, [x0, 80]
at_pointer_loaded:
        ldr x30, [x0, 88]
at_jumping:
        ldr x1, [x0, 104]
        mov sp, x1
        br x30
        end jumps_back

        function jumps_frameless        // as glibc 2.41's
        .cfi_def_cfa 0, 0
        mov x13, x30
        .cfi_register 30, 13
        bl leaf
at_frameless_jump:
        mov x30, x13
        .cfi_offset 30, 88
        ldr x30, [x0, 88]
        br x30
        end jumps_frameless

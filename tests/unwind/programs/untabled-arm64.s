// Hand-written code without CFI. Labels that start with "at_" are places for samples and return addresses.
        .macro function name
        .globl \name
        .type \name, %function
\name:
        .endm
        .macro end name
        .size \name, . - \name
        .endm

        function _start
        bl main
at_start:
        brk 0
        end _start

        function main
        stp x29, x30, [sp, -16]!
        mov x29, sp
        blr x0
at_main:
        ldp x29, x30, [sp], 16
        ret
        end main

        function leaf
at_leaf:
        ret
        end leaf

        function outer
at_outer_entry:
        mov x15, x30
        bl inner
at_outer:
        add x0, x0, 1
        br x15
        end outer

        function inner
        mov x4, x30
        mov x11, sp
        sub sp, sp, x2
        blr x5
at_inner:
        mov sp, x11
        ret x4
        end inner

        function leaves_early           // it may return for its caller too
at_leaves_early:
        cbnz x0, 1f
        ret x15
1:      ret
        end leaves_early

        function jumps_to_result
        bl leaf
at_result:
        ret x0
        end jumps_to_result

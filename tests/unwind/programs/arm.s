@ Labels that start with "at_" are places for samples and return addresses. There are no unwind tables.
        .syntax unified
        .macro function name
        .globl \name
        .type \name, %function
\name:
        .endm
        .macro end name
        .size \name, . - \name
        .endm

        .arm
        function _start
        bl main
at_start:
        udf 0
        end _start

        function main                   @ an APCS frame, which the kernel can walk
        mov ip, sp
        push {fp, ip, lr, pc}
        sub fp, ip, 4
        bl leaf
at_main:
        bl modern
at_main_modern:
        ldm sp, {fp, sp, pc}
        end main

        function modern                 @ gcc's usual frame, which it cannot
        push {fp, lr}
        add fp, sp, 4
        bl leaf
at_modern:
        pop {fp, pc}
        end modern

        function leaf
at_leaf:
        bx lr
        end leaf

        function conditional
        push {r4, lr}
        sub sp, sp, 8
        cmp r0, 0
        addeq sp, sp, 8
at_conditional:
        popeq {r4, pc}
        add sp, sp, 8
        pop {r4, pc}
        end conditional

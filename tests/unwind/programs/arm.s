@ Labels that start with "at_" are places for samples and return addresses. Only one function has a table.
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

        function recursive
        .fnstart
        mov ip, sp
        push {fp, ip, lr, pc}
        sub fp, ip, 4
        .unwind_raw 0, 0x9b, 0x42, 0x86, 0x80   @ sp = fp - 12; pop {fp, sp, lr}
        bl recursive
at_recursion:
        ldm sp, {fp, sp, pc}
        .fnend
        end recursive

        .globl __aeabi_unwind_cpp_pr1   @ the table refers to it
        .set __aeabi_unwind_cpp_pr1, 0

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

        function switches               @ as clang does it
        push {r4, lr}
at_switch:
        adr r4, 1f
        add pc, r4, r0
1:      .word 2f - 1b, 2f - 1b, 2f - 1b
        pop {r4, r5, r6, pc}
2:      pop {r4, pc}
        end switches

        .thumb
        function old_return
        push {r4, lr}
at_old_return:
        pop {r4}
        pop {r1}
        bx r1
        end old_return

        function jumps_by_lr            @ as gcc does it
        push {r4, lr}
        adr lr, 1f
        add lr, r4
at_jump_by_lr:
        bx lr
        .balign 4
1:      .word 2f + 1 - 1b, 2f + 1 - 1b, 2f + 1 - 1b
2:      pop {r4, pc}
        end jumps_by_lr

        .balign 4
        function checked
        push {r4, lr}
        bl old_return
        nop
        .word 0x100, 0x200
        end checked

never_returns:                          @ as clang builds it: lr is not saved
        bl old_return
at_never_returns:
        udf 0

        .balign 4
        .word 0xb439, 0x100             @ the first reads as a push
after_pool:
        push {r4, lr}
at_after_pool:
        b at_after_pool
        .arm
        .balign 4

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

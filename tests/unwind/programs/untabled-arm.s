@ Thumb code of the kinds that distributions ship. Labels that start with "at_" are places for samples and
@ return addresses. What is not made with `function` loses its symbol.
        .syntax unified
        .fpu neon
        .thumb
        .macro function name
        .balign 4
        .globl \name
        .type \name, %function
\name:
        .endm
        .macro end name
        .size \name, . - \name
        .endm
        .macro returned name            @ a return address has the Thumb bit
        .set at_\name, . + 1
        .endm

        function _start
        bl main
        returned start
        udf 0
        end _start

        function main
        push {r4, lr}
        blx r0
        returned main
        pop {r4, pc}
        end main

        function leaf
at_leaf:
        bx lr
        end leaf

        .balign 4
pooled:                                 @ it never returns, so only its start tells
        push {r4, r5, r6, lr}
        ldr r0, 1f
        ldr.w r1, 2f
        b 3f
        .balign 4
1:      .word 0xffffb585                @ push {r0, r2, r7, lr}
2:      .word 0x4600b510                @ push {r4, lr}; mov r0, r0
3:      ldr.w fp, [r0, 0x510]           @ its second half is that push too
4:      bl leaf
        returned pooled
        b 4b

        .balign 4
        .word 0xffffff00                @ its upper half is like the first of an instruction
past_pool:
        push {r4, lr}
1:      bl leaf
        returned past_pool
        b 1b

        .arm
        .balign 4
        b .                             @ likewise
        .thumb
past_arm:
        push {r4, r5, r6, lr}
1:      bl leaf
        returned past_arm
        b 1b

        .macro dispatch                 @ as gcc does it
        ldr r3, [r5, r0, lsl 2]
        orr r3, r3, 1
        adds r4, 4
        bx r3
        .endm
        .skip 1024                      @ so that a call of `leaf` cannot have led here
interpreter:
        push {r4, r5, r6, lr}
        dispatch
        bl leaf
        returned handler
at_handler_body:
        ldr r0, 1f
        dispatch
        .balign 4
1:      .word 0x1234bd10                @ pop {r4, pc}
        pop {r4, r5, r6, pc}
at_last_handler_body:
        dispatch
next_leaf:
        bx lr

        function keeps_in_ip
        mov ip, lr
        bl keeps_in_r3
        returned keeps_in_ip
at_after_helper:
        adds r0, 1
        bx ip
        end keeps_in_ip

        function keeps_in_r3
        mov r3, lr
        bl leaf
        returned keeps_in_r3
        bx r3
        end keeps_in_r3

        function tail_calls             @ lr holds a pointer for a while
        push {r4, lr}
        ldr lr, [r0]
        mov r3, lr
        pop {r4, lr}
at_tail_call:
        bx r3
        end tail_calls

        function adds_back
        push {r7, lr}
        mov r7, sp
        and r7, r7, 15
        sub sp, sp, r7
        bl leaf
        returned adds_back
        add sp, r7
        pop {r7, pc}
        end adds_back

        function loads_back
        push {r4, lr}
        mov r3, sp
        sub r4, r3, 8
        bic r4, r4, 15
        mov sp, r4
        str r3, [sp, 4]
at_loads_back:
        ldr sp, [sp, 4]
        pop {r4, pc}
        end loads_back

        function moves_back
        push {r4, lr}
        mov r3, sp
        bic r4, r3, 15
        mov sp, r4
at_moves_back:
        mov sp, r3
        pop {r4, pc}
        end moves_back

        function changes_stack
        push {r4, lr}
        str sp, [r0]
        ldr r3, [r1]
at_changes_stack:
        mov sp, r3
        pop {r4, pc}
        end changes_stack

        function lends_word
        push {r0, r1, r4, lr}
        bl borrows_word
        returned lends_word
        pop {r0, r1, r4, pc}
        end lends_word

        function borrows_word
        str lr, [sp, 4]
        eor lr, r0, r1
at_borrows_word:
        ldr pc, [sp, 4]
        end borrows_word

        function last_round             @ as OpenSSL's SHA-256
        push {r4, lr}
        mov r3, sp
        sub r4, r3, 8
        bic r4, r4, 15
        mov sp, r4
        str r3, [sp, 4]
1:      subs r0, 1
        it eq
        ldreq sp, [sp, 4]
at_last_round:
        it ne
        bne 1b
        pop {r4, pc}
        end last_round

        function raises                 @ as libgcc's _Unwind_Resume, whose callee edits what it has saved
        mov ip, sp
        push {lr}
        push {ip, lr}
        push {r0}
        blx r1
        returned raises
        ldr lr, [sp, 8]
        add sp, 16
        bx lr
        end raises

        function outlines               @ as clang -Oz does it, with an entry that pops 4 bytes
        .fnstart
        .save {lr}
        str lr, [sp, -8]!
        bl leaf
        returned outlines
        bl leaf
        returned outlines_again
        ldr lr, [sp], 8
        b leaf
        .fnend
        end outlines

        function whole_interpreter      @ as LuaJIT's: one entry for it and its subroutine
        .fnstart
        .save {r4, lr}
        push {r4, lr}
        bl subroutine
        returned whole_interpreter
        pop {r4, pc}
        end whole_interpreter
        function subroutine
        mov r4, lr
        bl leaf
        returned subroutine
        ldr r0, [r0]
        mov lr, r4
        bx lr
        end subroutine
        function leaves_trace           @ it is entered with any frame
        blx r1
        returned leaves_trace
        mov sp, r0
        udf 0
        .fnend
        end leaves_trace

        .fnstart                        @ its last call never returns
        .save {r4, lr}
        push {r4, lr}
        bl leaf
        .fnend
        .fnstart
        .cantunwind
at_past_entry:
        ldm r0, {r1, r2}
        mov sp, r1
        bx r2
        .fnend

        .globl __aeabi_unwind_cpp_pr0   @ the table refers to it
        .set __aeabi_unwind_cpp_pr0, 0

@ The sentinels of coroutines. Labels that start with "at_" are places.
        .syntax unified
        .arm
        .globl _start
_start: udf #0

        .globl body
        .type body, %function
body:   push {r4, lr}
        blx r0
at_body:
        pop {r4, pc}
        .size body, . - body

at_start_context:
        movs r0, r4
        bne body
        b body

        adr r1, at_finish
        bx lr
at_finish:
        mov r0, #0
        bl body
        udf #0
at_data:
        add r0, r0, #1
        bx lr

        .globl musl_clone
        .type musl_clone, %function
musl_clone:
        push {r4, r5, r6, r7}
        mov r7, #120
        svc 0
        tst r0, r0
        beq 1f
        pop {r4, r5, r6, r7}
        bx lr
1:      mov r0, r6
        bl 3f
at_musl_clone:
        mov r7, #1
        svc 0
        b at_musl_clone
3:      bx r5
        .size musl_clone, . - musl_clone

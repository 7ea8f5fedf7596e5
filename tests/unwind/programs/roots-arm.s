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

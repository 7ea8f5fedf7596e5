// What a C library would do for cards.c: call main(), and exit with its result.
    .globl _start
    .type _start, %function
_start:
    .cfi_startproc
    .cfi_undefined x30
    mov x29, #0
    bl main
    mov x8, #93 // exit
    svc #0
    .cfi_endproc
    .size _start, . - _start

    .section .note.GNU-stack, "", %progbits

# Labels that start with "at_" are places for samples and return addresses.
        .macro function name
        .globl \name
        .type \name, @function
\name:  .cfi_startproc
        .endm
        .macro end name
        .cfi_endproc
        .size \name, . - \name
        .endm
        .macro framed name, first, after_first, second, after_second
        function \name
        push %rbp
        .cfi_def_cfa_offset 16
        .cfi_offset 6, -16
        mov %rsp, %rbp
        .cfi_def_cfa_register 6
        call \first
\after_first:
        call \second
\after_second:
        pop %rbp
        .cfi_def_cfa 7, 8
        ret
        end \name
        .endm

        function _start
        .cfi_undefined 16
        call main
at_start:
        hlt
        end _start

        framed main, once, at_main_once, twice, at_main_twice
        framed once, leaf, at_once, other, at_other
        framed twice, leaf, at_first, leaf, at_second

        function leaf
at_leaf:
        ret
        end leaf

        function other
        ret
        end other

        function misdescribed           # its CFI leaves out the push
        push %rbx
at_misdescribed:
        pop %rbx
        ret
        end misdescribed

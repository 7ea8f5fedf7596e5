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

        function realigned              # as gcc does it
        lea 8(%rsp), %r10
        .cfi_def_cfa 10, 0
        and $-64, %rsp
        push -8(%r10)
        push %rbp
        mov %rsp, %rbp
        .cfi_escape 0x10, 6, 2, 0x76, 0 # rbp is saved at rbp
at_realigning:
        push %r10
        .cfi_escape 0x0f, 3, 0x76, 0x78, 6      # the CFA is saved at rbp - 8
        mov -8(%rbp), %r10
        leave
        .cfi_def_cfa 10, 0              # and rbp is still said to be saved at rbp
at_realigned_epilogue:
        lea -8(%r10), %rsp
        ret
        end realigned

        framed by_pointer, *%rax, at_by_rax, *%rcx, at_by_rcx

        function starts_context         # as glibc's __start_context, to which a coroutine returns
at_context_start:
        mov %rbx, %rsp
        hlt
        end starts_context

        function jumps_back             # as glibc's __longjmp, whose CFI describes where it goes
        .cfi_def_cfa 5, 0
        .cfi_register 7, 8
        .cfi_register 16, 1
        mov %r8, %rsp
at_jumping:
        jmp *%rdx
        end jumps_back

        .globl switches                 # without a table
        .type switches, @function
switches:
        push %rbx
        push %rax
        call leaf
at_argument_release:
        add $8, %rsp
        add %rdx, %rax
        jmp *%rax
        pop %rbx
        ret
        .size switches, . - switches

        .globl frees_array              # without a table
        .type frees_array, @function
frees_array:
        push %rbp
        mov %rsp, %rbp
        push %rbx
        mov %rsp, %rbx
        sub %rdi, %rsp
        call leaf
at_array:
        mov %rbx, %rsp
        jmp *(%rax, %rsi, 8)
        .size frees_array, . - frees_array

        int3
pushes_in_a_loop:                       # no table and no symbol, from here on
        push %rbp
        mov %rsp, %rbp
        jmp 2f
1:      push %rax                       # this passes for a prologue
2:      dec %rdi
        jge 1b
        call *%rcx
at_looped:
        jmp *%rdx

        int3
has_its_frame_built:                    # by whatever jumps here
        call *%rcx
at_built:
        jmp *%rdx

        .globl aligns_with_rbp          # without a table, as NASM's macros in libjpeg-turbo
        .type aligns_with_rbp, @function
aligns_with_rbp:
        push %rbp
        mov %rsp, %rax
        sub $4, %rsp
        and $-32, %rsp
at_storing_sp:
        mov %rax, (%rsp)
        mov %rsp, %rbp
        sub $16, %rsp
at_aligned_with_rbp:
        mov %rbp, %rsp
        pop %rsp
        pop %rbp
        ret
        .size aligns_with_rbp, . - aligns_with_rbp

        .globl aligns_without_rbp       # without a table, as x86inc.asm in x264, dav1d and FFmpeg
        .type aligns_without_rbp, @function
aligns_without_rbp:
        push %rbx
        mov %rsp, %rax
        and $-32, %rsp
        sub $32, %rsp
        mov %rax, 8(%rsp)
at_aligned_without_rbp:
        mov 8(%rsp), %rsp
        pop %rbx
        ret
        .size aligns_without_rbp, . - aligns_without_rbp

        push %rbp                       # without a table or a symbol, as gcc -O0 makes it
        mov %rsp, %rbp
        sub $16, %rsp
        call leaf
        test %eax, %eax
        js 1f
        jmp 2f
1:      mov -8(%rbp), %rax
2:      push $1
at_pushing_arguments:
        push %rax
        call leaf
        leave
        ret

        function interprets             # as LuaJIT's, with one row of CFI for everything
        .cfi_def_cfa_offset 80
        .cfi_offset 6, -16
        call 1f
at_interpreting:
        add $64, %rsp
at_interpreter_epilogue:
        pop %rbp
        ret
1:      pop %rbp
        mov %rbp, (%rsp)
        call leaf
at_interpreter_subroutine:
        mov (%rsp), %rbp
        push %rbp
        ret
        .fill 8192, 1, 0xcc
        end interprets

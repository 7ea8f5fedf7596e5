# What looks like the root of a stack, and what is one. Labels that start with "at_" are places.
        .macro function name
        .globl \name
        .type \name, @function
\name:
        .endm
        .macro end name
        .size \name, . - \name
        .endm
        .macro framed name
        function \name
        .cfi_startproc
at_\name\()_entry:
        push %rbp
        .cfi_def_cfa_offset 16
        .cfi_offset 6, -16
        mov %rsp, %rbp
        .cfi_def_cfa_register 6
        call *%rax
at_\name:
        pop %rbp
        .cfi_def_cfa 7, 8
        ret
        .cfi_endproc
        end \name
        .endm

        function _start
        .cfi_startproc
        .cfi_undefined 16
        call *%rax
at_start:
        hlt
at_wrapper:
        jmp main
        .cfi_endproc
        end _start

        framed main
        framed work

        function leaf
        .cfi_startproc
at_leaf:
        ret
        .cfi_endproc
        end leaf

        function calls_then_exits
        sub $8, %rsp
        call *%rdi
at_before_exit:
        mov $60, %eax
        syscall
        end calls_then_exits

        function exits_on_zero
at_test:
        test %eax, %eax
        jne 1f
        mov $60, %eax
        syscall
1:      ret
        end exits_on_zero

        function clone
        mov $56, %eax
        syscall
at_forked:
        test %rax, %rax
        je 1f
        ret
1:      pop %rax
        pop %rdi
        call *%rax
at_in_thread:
        mov %rax, %rdi
        mov $60, %eax
        syscall
        end clone

        function musl_clone
        syscall
        test %eax, %eax
        jne 1f
        call *%r9
at_in_musl_thread:
        xor %eax, %eax
        mov $60, %al
        syscall
        hlt
1:      ret
        end musl_clone

        .macro serving name, first_call
        function \name
        .cfi_startproc
        push %rbp
        .cfi_def_cfa_offset 16
        .cfi_offset 6, -16
        mov $\first_call, %eax
        syscall
        call *%rdi
at_\name:
        mov $60, %eax
        syscall
        hlt
        .cfi_endproc
        end \name
        .endm
        serving serve, 0
        serving start_thread, 14        # rt_sigprocmask

        function misdescribed           # its CFI leaves out the push
        .cfi_startproc
        push %rdi
        call *%rax
at_misdescribed:
        pop %rdi
        ret
        .cfi_endproc
        end misdescribed

        function entry_stub
        mov %r12, %rdi
        call *%rbx
at_entry_stub:
        ud2
        end entry_stub

        function traps                  # a function, as it takes its callee from an argument
        call *%rdi
at_traps:
        ud2
        end traps

        function start_context
        .cfi_startproc
at_start_context:
        mov %rbx, %rsp
        mov (%rsp), %rdi
        test %rdi, %rdi
        je 1f
        call leaf
1:      call leaf
        hlt
        .cfi_endproc
        end start_context

        function make_context
        lea at_finish(%rip), %rcx
        ret
at_finish:
        xor %edi, %edi
        call leaf
        hlt
at_case:                                # the same code, but nothing takes its address
        xor %edi, %edi
        call leaf
        hlt
        end make_context

        function fiber_start            # its CFI leads to the stack that made the fiber
        .cfi_startproc
        .cfi_escape 0x0f, 3, 0x77, 0, 6 # the CFA is the word at sp
        call *%rax
at_fiber_start:
        hlt
        .cfi_endproc
        end fiber_start

        function bare_thunk
        call 1f
        int3
1:      mov %rax, (%rsp)
at_overwritten:
        ret
        end bare_thunk

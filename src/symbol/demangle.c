#include "symbol/demangle.h"

#include "base/memory.h"
#include "symbol/ocaml_name.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

enum {
    /* The demangler takes up to 250 bytes of stack for each character. Its own guard is lifted, because
     * that refuses every C++ name of more than 1,024. */
    MAX_MANGLED_SIZE = 16 << 10,
    /* Back-references let a short name stand for an exponentially long one. */
    MAX_DEMANGLED_SIZE = 256 << 10,
};

typedef int demangler(const char *mangled, int options, demangle_callbackref callback, void *context);

struct output {
    struct buffer *text;
    size_t start;
    jmp_buf give_up;
};

static void append_piece(const char *piece, size_t size, void *context)
{
    struct output *output = context;
    if (output->text->size - output->start + size > MAX_DEMANGLED_SIZE)
        longjmp(output->give_up, 1); /* libiberty offers no other way out; its state is on the stack */
    buffer_append(output->text, piece, size);
}

static bool run(demangler *demangle_with, const char *name, int options, struct buffer *text)
{
    struct output output = {.text = text, .start = text->size};
    if (setjmp(output.give_up) == 0) {
        if (demangle_with(name, options, append_piece, &output) && text->size > output.start)
            return true;
    }
    text->size = output.start;
    return false;
}

/* Rust's legacy names are valid C++ names too, so Rust is asked first. */
static bool demangle_rust(const char *name, struct buffer *demangled)
{
    if (name[1] != 'R' && !strstr(name, "17h"))
        return false;
    const char *suffix = strstr(name, ".llvm.");
    char *bare = copy_bytes(name, suffix ? (size_t)(suffix - name) : strlen(name));
    const bool done = run(rust_demangle_callback, bare, DMGL_NO_OPTS, demangled);
    free(bare);
    return done;
}

bool demangle(const char *name, struct buffer *demangled)
{
    if (demangle_ocaml(name, demangled))
        return true;
    if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R') ||
        strnlen(name, MAX_MANGLED_SIZE + 1) > MAX_MANGLED_SIZE)
        return false;
    return demangle_rust(name, demangled) ||
           run(cplus_demangle_v3_callback, name, DMGL_NO_RECURSE_LIMIT, demangled);
}

#include "symbol/demangle.h"

#include "base/memory.h"
#include "symbol/ocaml_name.h"
#include "symbol/time_limit.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <setjmp.h>

enum {
    /* The demangler takes up to 250 bytes of stack for each character. Its own guard is lifted, because
     * that refuses every C++ name of more than 1,024. */
    MAX_MANGLED_SIZE = 16 << 10,
    /* Back-references let a short name stand for an exponentially long one. */
    MAX_DEMANGLED_SIZE = 256 << 10,
    /* They can also keep the demangler busy without output, but each doubling takes several characters. */
    MAX_HARMLESS_SIZE = 80,
};

typedef int demangler(const char *mangled, int options, demangle_callbackref callback, void *context);

struct demangling {
    demangler *demangle_with;
    const char *name;
    int options;
    struct buffer *text;
    size_t start;
    const volatile sig_atomic_t *is_late;
    jmp_buf give_up;
};

static void append_piece(const char *piece, size_t size, void *context)
{
    struct demangling *self = context;
    if (*self->is_late || self->text->size - self->start + size > MAX_DEMANGLED_SIZE)
        longjmp(self->give_up, 1); /* libiberty offers no other way out; its state is on the stack */
    buffer_append(self->text, piece, size);
}

static bool call_demangler(void *context, const volatile sig_atomic_t *is_late)
{
    struct demangling *self = context;
    self->is_late = is_late;
    if (setjmp(self->give_up))
        return false;
    return self->demangle_with(self->name, self->options, append_piece, self) &&
           self->text->size > self->start;
}

static bool run(demangler *demangle_with, const char *name, int options, struct buffer *text)
{
    static const volatile sig_atomic_t never;
    struct demangling self = {demangle_with, name, options, text, .start = text->size};
    if (strlen(name) <= MAX_HARMLESS_SIZE ? call_demangler(&self, &never)
                                          : time_limit_run(call_demangler, &self))
        return true;
    text->size = self.start;
    return false;
}

/* libiberty counts through the lifetimes of a Rust binder, "FG" or "DG" and a number in base 62, even where
 * it prints nothing. Those letters may as well be part of a name or a hash, but only there can an H stand for
 * the G. No program has a binder whose number needs two digits. */
static bool has_vast_binder(const char *name)
{
    char *trial = NULL;
    for (const char *at = name; (at = strchr(at + 1, 'G'));) {
        if ((at[-1] == 'F' || at[-1] == 'D') && isalnum((unsigned char)at[1]) &&
            isalnum((unsigned char)at[2])) {
            trial = trial ? trial : copy_string(name);
            trial[at - name] = 'H';
        }
    }
    struct buffer ignored = {0};
    const bool has_one = trial && !run(rust_demangle_callback, trial, DMGL_NO_OPTS, &ignored);
    buffer_deinit(&ignored);
    free(trial);
    return has_one;
}

/* Rust's legacy names are valid C++ names too, so Rust is asked first. */
static bool demangle_rust(const char *name, struct buffer *demangled)
{
    if (name[1] != 'R' && !strstr(name, "17h"))
        return false;
    const char *suffix = strstr(name, ".llvm.");
    char *bare = copy_bytes(name, suffix ? (size_t)(suffix - name) : strlen(name));
    const bool done = (name[1] != 'R' || !has_vast_binder(bare)) &&
                      run(rust_demangle_callback, bare, DMGL_NO_OPTS, demangled);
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

static bool is_cxx_name(const char *name)
{
    const char *hash = strstr(name, "17h");
    return strncmp(name, "_Z", 2) == 0 && !(hash && strspn(hash + 3, "0123456789abcdef") == 16);
}

void demangle_parameters(const char *name, struct buffer *parameters)
{
    const size_t size = strcspn(name, ".");
    if (!is_cxx_name(name) || size > MAX_MANGLED_SIZE)
        return;
    char *whole = copy_bytes(name, size); /* without a clone's suffix */
    struct buffer bare = {0}, full = {0};
    const int options = DMGL_NO_RECURSE_LIMIT;
    if (run(cplus_demangle_v3_callback, whole, options, &bare) &&
        run(cplus_demangle_v3_callback, whole, options | DMGL_PARAMS | DMGL_RET_DROP, &full) &&
        span_starts_with(buffer_span(&full), buffer_span(&bare)))
        buffer_append(parameters, full.data + bare.size, full.size - bare.size);
    buffer_deinit(&bare);
    buffer_deinit(&full);
    free(whole);
}

/* A static function has an L before its name's length; a local class's members begin with Z. */
bool is_unique_in_program(const char *name)
{
    if (!is_cxx_name(name) || name[2] == 'Z' || strstr(name, "_GLOBAL__N_"))
        return false;
    for (const char *at = name; (at = strchr(at, 'L')); at++)
        if (isdigit((unsigned char)at[1]))
            return false;
    return true;
}

#include "support/unit.h"

#include "symbol/demangle.h"
#include "symbol/short_name.h"
#include "symbol/time_limit.h"

/* A null `expected` means that the name is left alone. */
static void assert_demangles(const char *name, const char *expected)
{
    struct buffer text = {0};
    assert_int_equal(demangle(name, &text), expected != NULL);
    assert_string_equal(buffer_string(&text), expected ? expected : "");
    buffer_deinit(&text);
}

TEST(names_lose_parameters_hashes_and_clone_suffixes)
{
    assert_demangles("_ZNK2ns3BoxIiE4areaEv", "ns::Box<int>::area");
    assert_demangles("_Z3maxIiET_S0_S0_", "max<int>");
    assert_demangles("_Z4worki.constprop.0.cold", "work");
    assert_demangles("_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write");
    assert_demangles("_ZN4core3ptr13drop$LT$T$GT$17h0123456789abcdefE.llvm.123", "core::ptr::drop<T>");
    assert_demangles("_RNvNtCs1234_7mycrate6module4work", "mycrate::module::work");
    assert_demangles("_RNvCs1234_7mycrate4work.llvm.99", "mycrate::work");
}

TEST(ocaml_names_lose_their_prefix_and_escapes)
{
    assert_demangles("camlStdlib__List__map_123", "Stdlib.List.map_123");
    assert_demangles("camlStdlib__List.map_123", "Stdlib.List.map_123");
    assert_demangles("camlFib__entry", "Fib.entry");
    assert_demangles("camlFib.entry", "Fib.entry");
    assert_demangles("camlFib.$3e$3e$3d_7", "Fib.>>=_7");
    assert_demangles("camlFib__step_4_11_code", "Fib.step_4_11_code");
    assert_demangles("camlFib.a$00$zz$_7", "Fib.a$00$zz$_7");
    static const char *const others[] = {"caml",          "caml_call_gc",   "caml_system__code_begin",
                                         "camlZip_open",  "camlZip_crc_32", "camlZip_open.part.0",
                                         "camlZip__open", "camlZip_entry",  "camlidl__free_1"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_demangles(others[i], NULL);
}

TEST(only_mangled_names_are_touched)
{
    static const char *const names[] = {"",   "n",      "i",     "_",         "_Z",
                                        "_R", "_Reset", "_Zero", "main.cold", "_GLOBAL__I_a"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_demangles(names[i], NULL);
}

static const char *repeated(struct buffer *text, const char *head, const char *piece, size_t count,
                            const char *tail)
{
    text->size = 0;
    buffer_append_string(text, head);
    while (count--)
        buffer_append_string(text, piece);
    buffer_append_string(text, tail);
    return buffer_string(text);
}

TEST(long_names_are_demangled_and_absurd_ones_are_not)
{
    struct buffer name = {0}, expected = {0};
    assert_demangles(repeated(&name, "_ZN", "10abcdefghij", 400, "1fEv"),
                     repeated(&expected, "", "abcdefghij::", 400, "f"));
    assert_demangles(repeated(&name, "_Z1fI", "P", 16000, "iEvv"), NULL);
    assert_demangles(repeated(&name, "_Z1fI", "1aI", 5000, "iEvv"), NULL);
    assert_demangles(repeated(&name, "_Z1fI", "P", 1000000, "iEvv"), NULL);
    assert_demangles(repeated(&name, "_RINvC1a1f", "R", 16000, "lE"), NULL);

    /* Each argument is a pair of the one before. */
    repeated(&name, "_Z1fI1pIiiE", "", 0, "");
    for (const char *last = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *last; last++)
        buffer_printf(&name, "S0_IS%c_S%c_E", *last, *last);
    buffer_append_string(&name, "Evv");
    assert_demangles(buffer_string(&name), NULL);
    buffer_deinit(&name);
    buffer_deinit(&expected);
}

TEST(a_rust_name_with_countless_lifetimes_is_left_alone)
{
    assert_demangles("_RNvC1a1bINvC1a1bFGzzzzzzzzzz_EuE", NULL);
    assert_demangles("_RNvMINvC1a1bDGzzzzzzzzzz_EL_Eu1f", NULL);
    assert_demangles("_RINvC1a1bFG0_EuE", "a::b::<for<'a, 'b> fn()>");
    assert_demangles("_RNvCsFGzzzzzzzz_1a9CFGnodes_", "a::CFGnodes_");
}

/* Each would take longer than any test may, and print nothing meanwhile. */
TEST(names_that_keep_the_demangler_busy_are_left_alone)
{
    time_limits_enable();
    struct buffer name = {0};
    repeated(&name, "_Z1fIDp1qI1pIiiE", "", 0, ""); /* a search for a pack, through pairs of pairs */
    for (const char *last = "23456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *last; last++)
        buffer_printf(&name, "S1_IS%c_S%c_S%c_E", *last, *last, *last);
    buffer_append_string(&name, "EEvv");
    assert_demangles(buffer_string(&name), NULL);
    assert_demangles(repeated(&name, "_ZN1acv", "T_I", 60, "Ev"), NULL); /* each is parsed twice */
    struct buffer expected = {0};
    assert_demangles(repeated(&name, "_ZN", "3abc", 50, "1fEv"), repeated(&expected, "", "abc::", 50, "f"));
    buffer_deinit(&expected);
    buffer_deinit(&name);
}

TEST(long_template_arguments_are_shortened)
{
    static const char *const cases[][2] = {
        {"std::vector<int, std::allocator<int> >::push_back", "std::vector<...>::push_back"},
        {"Box<int>::map<std::string>", "Box<int>::map<...>"},
        {"std::operator<< <std::char_traits<char> >", "std::operator<< <...>"},
        {"std::less<std::string>::operator()<long, long>", "std::less<...>::operator()<...>"},
        {"Pointer<Widget const>::operator->", "Pointer<...>::operator->"},
        {"call<&Key::operator>, (1>2)>::run", "call<...>::run"},
        {"<[u8; 64] as a::Trait<a::LongName>>::go", "<[u8; 64] as a::Trait<...>>::go"},
        {"core::ptr::drop::<fn(u8) -> alloc::Vec<u8>>", "core::ptr::drop::<...>"},
        {"core::slice::<impl [T]>::sort", "core::slice::<impl [T]>::sort"},
        {"void java.lang.String.<clinit>()", "void java.lang.String.<clinit>()"},
        {"JS:* <anonymous> file.js:1", "JS:* <anonymous> file.js:1"},
        {"never<closed, at all", "never<closed, at all"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer text = {0};
        append_short_name(&text, cases[i][0]);
        assert_string_equal(buffer_string(&text), cases[i][1]);
        buffer_deinit(&text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_lose_parameters_hashes_and_clone_suffixes),
        cmocka_unit_test(ocaml_names_lose_their_prefix_and_escapes),
        cmocka_unit_test(only_mangled_names_are_touched),
        cmocka_unit_test(long_names_are_demangled_and_absurd_ones_are_not),
        cmocka_unit_test(a_rust_name_with_countless_lifetimes_is_left_alone),
        cmocka_unit_test(names_that_keep_the_demangler_busy_are_left_alone),
        cmocka_unit_test(long_template_arguments_are_shortened),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

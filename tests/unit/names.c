// Symbols, readable names and paths as text.
#include "db/base/limits.h"
#include "db/io/path.h"
#include "db/names/symbol_name.h"
#include "query/output/text/terminal.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void expect(void (*transform)(struct text *, const char *), const char *given,
                   const char *expected)
{
	SCOPED(text_free) struct text out = { 0 };
	transform(&out, given);
	assert_string_equal(text_string(&out), expected);
}

static void clone_suffixes_and_versions_are_dropped(void **state)
{
	(void)state;
	expect(symbol_add_demangled, "parse.part.0.cold", "parse");
	expect(symbol_add_demangled, "parse.constprop.1.isra.0", "parse");
	expect(symbol_add_demangled, "clock_gettime@@GLIBC_2.17", "clock_gettime");
	expect(symbol_add_demangled, "_ZL5parsePKc.llvm.1234567", "parse(char const*)");
	expect(symbol_add_demangled, "parse.12", "parse");
}

static void other_dots_are_part_of_the_name(void **state)
{
	(void)state;
	expect(symbol_add_demangled, "main._omp_fn.1", "main._omp_fn.1");
	expect(symbol_add_demangled, "_GLOBAL__sub_I_main.cc", "_GLOBAL__sub_I_main.cc");
	expect(symbol_add_demangled, ".omp_outlined..5", ".omp_outlined..5");
}

static void rust_names_lose_their_hashes(void **state)
{
	(void)state;
	expect(symbol_add_demangled, "_ZN6ledger4post17h0123456789abcdefE", "ledger::post");
	expect(symbol_add_demangled, "_ZN6ledger13gr$uf6$$udf$e17h0123456789abcdefE",
	       "ledger::größe");
	expect(symbol_add_demangled,
	       "_ZN4core3ptr32drop_in_place$LT$app..Ledger$GT$17h0123456789abcdefE.llvm.77",
	       "core::ptr::drop_in_place<app::Ledger>");
	expect(symbol_add_demangled, "_RINvCs1234_6ledger4posthEB2_", "ledger::post::<u8>");
}

static void symbols_that_libiberty_gives_up_on_are_demangled(void **state)
{
	(void)state;
	expect(symbol_add_demangled,
	       "_Z4sameIiTnPNSt9enable_ifIXsr3std11is_integralIT_EE5valueEvE4typeELPv0EEbRKS1_",
	       "bool same<int, (void*)0>(int const&)");
	expect(symbol_add_demangled, "_Z4pickITpTnmJLm1ELm2EEcEvT0_",
	       "void pick<1ul, 2ul, char>(char)");
	expect(symbol_add_demangled, "_ZNK3AnycvN2ns3BoxIT_EEIiEEv",
	       "Any::operator ns::Box<int><int>() const");
	expect(symbol_add_demangled, "_ZZ1fI1AIS0_IiEETniLi1EEvvENKUlcE0_clEc",
	       "void f<A<A<int> >, 1>()::{lambda(char)#2}::operator()(char) const");
}

static void a_symbol_that_expands_without_end_stays_mangled(void **state)
{
	(void)state;
	// Each parameter is a pair of the one before it.
	SCOPED(text_free) struct text symbol = { 0 };
	text_add(&symbol, "_Z1f1PIiiE");
	for (const char *previous = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXY"; *previous; previous++)
		text_format(&symbol, "S_IS%c_S%c_E", *previous, *previous);
	expect(symbol_add_demangled, "_Z1f1PIiiES_IS0_S0_E",
	       "f(P<int, int>, P<P<int, int>, P<int, int> >)");
	expect(symbol_add_demangled, symbol.data, symbol.data);
	text_add(&symbol, "1QITniLi1EE"); // only LLVM's demangler parses this
	expect(symbol_add_demangled, symbol.data, symbol.data);
}

static void the_deepest_symbol_within_the_limit_is_survived(void **state)
{
	(void)state;
	SCOPED(text_free) struct text symbol = { 0 };
	text_add(&symbol, "_Z1f");
	while (symbol.length < LIMIT_MANGLED_BYTES - 1)
		text_add_char(&symbol, 'P');
	text_add_char(&symbol, 'i');
	expect(symbol_add_demangled, symbol.data, symbol.data);
}

static void a_brief_name_has_only_scopes(void **state)
{
	(void)state;
	expect(name_add_brief, "std::vector<int> ns::f<int>(char) const &", "ns::f");
	expect(name_add_brief, "(anonymous namespace)::Box<a::b>::get(int)",
	       "(anonymous namespace)::Box::get");
	expect(name_add_brief, "bool ns::operator< <int>(A<int> const&)", "ns::operator<");
	expect(name_add_brief, "Box::operator()(int) const", "Box::operator()");
	expect(name_add_brief, "Box::operator unsigned int() const", "Box::operator unsigned int");
	expect(name_add_brief, "void (*ns::each<void (*)(int)>(long))(int)", "ns::each");
	expect(name_add_brief, "A<(1)<(3)> less<1>(A<1>)", "less");
	expect(name_add_brief, "A<(8)>>(1)> half<8>(A<8>)", "half");
	expect(name_add_brief, "A<(8)>=(1)> least<8>(A<8>)", "least");
	expect(name_add_brief, "void call<std::function<void (int)>>(int)", "call");
	expect(name_add_brief, "label[abi:cxx11](int)", "label");
	expect(name_add_brief, "<app::Box<u8> as core::fmt::Debug>::fmt",
	       "<app::Box as core::fmt::Debug>::fmt");
	expect(name_add_brief, "app::post::<fn(u8) -> u8>", "app::post");
}

static void spellings_of_one_name_hash_alike(void **state)
{
	(void)state;
	assert_int_equal(name_short_hash("int ns::f<a::b>(c::d)"), name_short_hash("f"));
	assert_int_equal(name_short_hash("app::post::<u8>"), name_short_hash("post<u8>"));
	assert_int_equal(name_short_hash("app::run::{{closure}}"), name_short_hash("{closure#0}"));
	assert_int_equal(name_short_hash("f()::{lambda()#1}::operator()() const"),
	                 name_short_hash("operator()"));
	assert_int_not_equal(name_short_hash("A::operator<<(int)"), name_short_hash("operator<"));
	assert_int_not_equal(name_short_hash("A::~A()"), name_short_hash("A"));
}

static void add_in_40_columns(struct text *out, const char *name)
{
	text_add_fitted(out, name, strlen(name), 40, FIT_NAME);
}

static void add_path_in_24_columns(struct text *out, const char *path)
{
	text_add_fitted(out, path, strlen(path), 24, FIT_PATH);
}

static void a_cut_name_keeps_what_identifies_it(void **state)
{
	(void)state;
	expect(add_in_40_columns, "ns::Box<std::vector<unsigned long> >::get(int) const",
	       "ns::Box<std::vector<…> >::get(int) const");
	expect(add_in_40_columns,
	       "f(std::vector<int, std::allocator<int> >, std::__cxx11::basic_string<char, "
	       "std::char_traits<char>, std::allocator<char> > const&)",
	       "f(std::vector<int>, std::string const&)");
	expect(add_in_40_columns, "f(std::set<int, std::less<int> >, std::less<int>, int)",
	       "f(std::set<int>, std::less<int>, int)");
	expect(add_in_40_columns, "bool some::deep::scope::Container<int>::operator<(long long)",
	       "some::deep::scope::Container::operator<");
	expect(add_in_40_columns, "some::very::much::deeper::scope::Container<int>::get()",
	       "…much::deeper::scope::Container::get");
	expect(add_in_40_columns, "größe_größe_größe_größe_größe_größe_größe",
	       "größe_größe_größe_größe_größe_größe_grö…");
	expect(add_path_in_24_columns, "/src/project/include/parse.h:120", "…/include/parse.h:120");
}

static void add_below_build(struct text *out, const char *path)
{
	path_add_normalised(out, "/src/build", path);
}

static void add_alone(struct text *out, const char *path)
{
	path_add_normalised(out, NULL, path);
}

static void paths_are_normalised_as_text(void **state)
{
	(void)state;
	expect(add_below_build, "././../lib//a.c", "/src/lib/a.c");
	expect(add_below_build, "../../../a.c", "/a.c");
	expect(add_below_build, "/usr/include/a.h", "/usr/include/a.h");
	expect(add_alone, "../a/../../b", "../../b");
	expect(add_alone, "a/..", ".");
}

static void add_visible(struct text *out, const char *bytes)
{
	text_add_visible(out, bytes, strlen(bytes));
}

static void control_characters_become_visible(void **state)
{
	(void)state;
	expect(add_visible, "größe\033[2J\n\xff\xc2\x9b", "größe\\x1b[2J\\x0a\\xff\\xc2\\x9b");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(clone_suffixes_and_versions_are_dropped),
		cmocka_unit_test(other_dots_are_part_of_the_name),
		cmocka_unit_test(rust_names_lose_their_hashes),
		cmocka_unit_test(symbols_that_libiberty_gives_up_on_are_demangled),
		cmocka_unit_test(a_symbol_that_expands_without_end_stays_mangled),
		cmocka_unit_test(the_deepest_symbol_within_the_limit_is_survived),
		cmocka_unit_test(a_brief_name_has_only_scopes),
		cmocka_unit_test(spellings_of_one_name_hash_alike),
		cmocka_unit_test(a_cut_name_keeps_what_identifies_it),
		cmocka_unit_test(paths_are_normalised_as_text),
		cmocka_unit_test(control_characters_become_visible),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

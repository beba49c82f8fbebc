// SPDX-License-Identifier: GPL-2.0-only
#include "stack/function_name.h"

#include <stdio.h>

#include "unit.h"
#include "util/text.h"

static const char *name_of(const char *symbol)
{
	static struct function_name name;

	function_name_from_symbol(&name, symbol);
	return name.text;
}

TEST(cpp_keeps_namespaces_and_template_arguments)
{
	ck_assert_str_eq(name_of("_Znwm"), "operator new");
	ck_assert_str_eq(name_of("_ZN4shop4Cart3addEi"), "shop::Cart::add");
	ck_assert_str_eq(name_of("_Z4makeIiEPT_v"), "make<int>");
	ck_assert_str_eq(name_of("_ZN12_GLOBAL__N_14growEv"), "(anonymous namespace)::grow");
}

TEST(rust_loses_its_hash_in_both_manglings)
{
	ck_assert_str_eq(name_of("_ZN4shop4cart3add17h0123456789abcdefE"), "shop::cart::add");
	ck_assert_str_eq(name_of("_ZN4shop3add17h0123456789abcdefE.llvm.42"), "shop::add");
	ck_assert_str_eq(name_of("_RNvNtCs1234_4shop4cart3add"), "shop::cart::add");
}

TEST(rust_path_is_not_taken_for_a_clone_suffix)
{
	ck_assert_str_eq(
		name_of("_ZN45_$LT$r..Row$u20$as$u20$core..clone..Clone$GT$5clone17h0123456789abcdefE"),
		"<r::Row as core::clone::Clone>::clone");
}

TEST(clones_versions_and_internal_aliases_read_as_the_function)
{
	ck_assert_str_eq(name_of("grow.cold"), "grow");
	ck_assert_str_eq(name_of("grow.constprop.0.isra.0"), "grow");
	ck_assert_str_eq(name_of("grow.part.0.cold"), "grow");
	ck_assert_str_eq(name_of("_ZN4shop3addEi.cold"), "shop::add");
	ck_assert_str_eq(name_of("fopen@@GLIBC_2.2.5"), "fopen");
	ck_assert_str_eq(name_of("__GI__dl_allocate_tls"), "_dl_allocate_tls");
}

TEST(other_names_stay_as_they_are)
{
	ck_assert_str_eq(name_of("main.(*cart).partial"), "main.(*cart).partial");
	ck_assert_str_eq(name_of("_Zebra"), "_Zebra");
	ck_assert_str_eq(name_of("_Reset"), "_Reset");
	ck_assert_str_eq(name_of("i"), "i");
}

TEST(symbol_that_doubles_at_every_step_is_cut)
{
	char symbol[1024] = "_Z1fI1AIiiE";

	for (int i = 1; i < 35; i++) {
		char previous = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[i];

		sprintf(symbol + strlen(symbol), "S0_IS%c_S%c_E", previous, previous);
	}
	sprintf(symbol + strlen(symbol), "Evv");
	ck_assert(text_starts_with(name_of(symbol), "f<A<int, int>, A<A<int, int>, A<int, int> >"));
	ck_assert(text_ends_with(name_of(symbol), "..."));
}

TEST(plainest_alias_comes_first)
{
	ck_assert_int_lt(symbol_compare_aliases("strdup", "__strdup"), 0);
	ck_assert_int_lt(symbol_compare_aliases("fopen@@GLIBC_2.2.5", "fopen64"), 0);
	ck_assert_int_lt(symbol_compare_aliases("free", "cfree@GLIBC_2.2.5"), 0);
	ck_assert_int_lt(symbol_compare_aliases("_Znwm", "tc_new"), 0);
}

// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "analysis/short_name.h"
#include "scene.h"
#include "unit.h"
#include "util/macros.h"

TEST(names_are_shortened_readably)
{
	static const char *const cases[][2] = {
		{ "main", "main" },
		{ "parse.constprop.0.isra.0", "parse" },
		{ "fopen@@GLIBC_2.2.5", "fopen" },
		{ "Pool<int>::get(unsigned long) const", "Pool<int>::get" },
		{ "void std::vector<Row, std::allocator<Row> >::_M_realloc_insert<Row const&>(Row*, Row const&)",
		  "std::vector<...>::_M_realloc_insert<Row const&>" },
		{ "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >::reserve(unsigned long)",
		  "std::string::reserve" },
		{ "(anonymous namespace)::name[abi:cxx11](int) [clone .cold]", "name" },
		{ "run(int) const::{lambda(char const*)#2}::operator()(char const*) const",
		  "run::{lambda#2}::operator()" },
		{ "operator new[](unsigned long)", "operator new[]" },
		{ "Log& Log::operator<< <int>(int)", "Log::operator<< <int>" },
		{ "Text::operator char const*() const", "Text::operator char const*" },
		{ "decltype (f({parm#1})) apply<int>(int)", "apply<int>" },
		{ "operators::load(int)", "operators::load" },
		{ "app::cache::insert::h0123456789abcdef", "app::cache::insert" },
		{ "app[1a2b3c]::main::{closure#0}", "app::main::{closure#0}" },
		{ "<app::Row as core::clone::Clone>::clone", "app::Row::clone" },
		{ "<T as alloc::string::ToString>::to_string",
		  "alloc::string::ToString::to_string" },
		{ "<alloc::vec::Vec<u8>>::push", "alloc::vec::Vec<u8>::push" },
		{ "main.(*Server).handle", "main.(*Server).handle" },
		{ "</script><img onerror=alert(1)>", "</script><img onerror=alert(1)>" },
		{ "broken<(", "broken<(" },
		{ "", "" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		CLEANUP(free) char *name = short_name(cases[i][0]);

		ck_assert_str_eq(name, cases[i][1]);
	}
}

TEST(shortening_never_lengthens)
{
	static const char *const parts[] = {
		"<",	      ">",
		"(",	      ")",
		"[",	      "]",
		"{",	      "}",
		"::",	      " ",
		" as ",	      "operator",
		"a",	      "&",
		".",	      "-",
		"#",	      "basic_string",
		"<char,",     "decltype (",
		" const::",   "::h0123456789abcdef",
		"std::__1::", "(anonymous namespace)::",
	};

	for (int round = 0; round < 50000; round++) {
		char text[512] = "", *end = text;

		for (int i = unit_random() % 12; i > 0; i--)
			end = stpcpy(end, parts[unit_random() % ARRAY_SIZE(parts)]);

		CLEANUP(free) char *name = short_name(text);

		if (strlen(name) > strlen(text) || (*text && !*name))
			ck_abort_msg("'%s' became '%s'", text, name);
	}
}

struct folded_site {
	const char *stack;
	unsigned int allocations;
	const char *shown;
};

static void check_folding(const struct folded_site *sites, const struct naming_options *options)
{
	CLEANUP(scene_fini) struct scene scene;

	scene_init(&scene, &(struct findings_options){ .naming = *options });
	for (const struct folded_site *site = sites; site->stack; site++) {
		uint32_t stack = scene_stack(&scene, site->stack);

		for (unsigned int i = 0; i < site->allocations; i++)
			scene_allocate(&scene, stack, 8);
	}
	scene_finish(&scene);
	for (const struct folded_site *site = sites; site->stack; site++)
		ck_assert_str_eq(scene_path(&scene, scene_stack(&scene, site->stack)), site->shown);
}

#define FOLDS(options, ...) \
	check_folding((const struct folded_site[]){ __VA_ARGS__, { 0 } }, options)

static const struct naming_options defaults;

TEST(standard_libraries_fold_away)
{
	FOLDS(&defaults,
	      { "malloc|fopen;;/lib/libc.so.6|load|main|__libc_start_main|_start", 1,
		"load|main via fopen" },
	      { "malloc|operator new(unsigned long)|grow;/usr/include/c++/12/vector|add(int)", 1,
		"add via grow" },
	      { "malloc|alloc::raw_vec::finish_grow|app::push|core::ops::FnOnce::call|app::main|std::rt::lang_start|main",
		1, "app::push|app::main via alloc::raw_vec::finish_grow" },
	      { "malloc|core::Engine::start()|main", 1, "core::Engine::start|main" },
	      { "malloc|_dl_init|_dl_start", 1, "_dl_init|_dl_start" }, { "malloc", 1, "malloc" });
}

TEST(a_wrapper_that_nearly_everything_passes_through_folds)
{
	FOLDS(&defaults, { "malloc|raw|obtain|parse|main", 50, "parse|main via obtain" },
	      { "malloc|raw|obtain|index|main", 30, "index|main via obtain" },
	      { "malloc|raw|obtain|print|main", 15, "print|main via obtain" },
	      { "malloc|rare|main", 5, "rare|main" });
}

TEST(a_hot_loop_is_no_wrapper)
{
	FOLDS(&defaults, { "malloc|churn|work|main", 1000, "churn|work|main" },
	      { "malloc|leak|main", 1, "leak|main" });
	FOLDS(&defaults, { "malloc|leaf|walk|walk|main", 9, "leaf|walk|walk|main" },
	      { "malloc|leaf|walk|main", 9, "leaf|walk|main" });
}

TEST(a_function_named_like_an_allocator_folds_only_if_shared)
{
	FOLDS(&defaults, { "malloc|hot|main", 100, "hot|main" },
	      { "realloc|;;/lib/libdb.so|dbRealloc|append|main", 1, "append|main via dbRealloc" },
	      { "realloc|;;/lib/libdb.so|dbRealloc|insert|main", 1, "insert|main via dbRealloc" },
	      { "realloc|test_realloc|main", 1, "test_realloc|main" });
}

TEST(skip_adds_and_no_fold_shows_all)
{
	const char *const skip[] = { "^pool_", "vendor.c", "app" };

	FOLDS((&(struct naming_options){ .skip = skip, .skip_count = ARRAY_SIZE(skip) }),
	      { "malloc|pool_get|fetch;vendor.c|load|main", 1, "load|main via fetch" });
	FOLDS(&(struct naming_options){ .no_fold = true },
	      { "malloc|strdup|main|_start", 1, "malloc|strdup|main|_start" });
}

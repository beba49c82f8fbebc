// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/runtime.h"

#include <string.h>

#include "analysis/pattern.h"
#include "util/macros.h"
#include "util/text.h"

static const char *const modules[] = {
	"^libc.so",	 "^libc-2.",	    "^libc.musl-",    "^ld-linux",    "^ld-2.",
	"^ld-musl-",	 "^ld64.so",	    "^libpthread.so", "^libpthread-", "^libdl.so",
	"^libdl-",	 "^libgcc_s.so",    "^libstdc++.so",  "^libc++.so",   "^libc++abi.so",
	"^libstd-*.so$", "^libjemalloc.so", "^libtcmalloc",   "^libmimalloc", NULL,
};

static const char *const files[] = {
	"/include/c++/",     "^/rustc/",	 "^/rust/deps/",      "library/alloc/src/",
	"library/core/src/", "library/std/src/", "/hashbrown-*/src/", NULL,
};

/* For code that is inlined or linked in, where the module says nothing. */
static const char *const functions[] = {
	"^std::",	  "^__gnu_cxx::",   "^__cxa_",	 "^operator new", "^__rust_",
	"^__rustc::",	  "^__rdl_",	    "^__rg_",	 "^malloc$",	  "^calloc$",
	"^realloc$",	  "^reallocarray$", "^strdup$",	 "^strndup$",	  "^__strdup$",
	"^__strndup$",	  "^_IO_",	    "^__libc_",	 "^_dl_",	  "^_start$",
	"^start_thread$", "^clone3$",	    "^__clone",	 "^xmalloc$",	  "^xcalloc$",
	"^xrealloc$",	  "^xstrdup$",	    "^g_malloc", "^g_realloc",	  NULL,
};

/* A C++ program may well have namespaces of these names. */
static const char *const rust_functions[] = { "^alloc::", "^core::", "^hashbrown::", NULL };

static bool matches_any(const char *const *patterns, const char *text)
{
	for (; *patterns; patterns++)
		if (pattern_matches(*patterns, text))
			return true;
	return false;
}

static bool may_be_rust(const struct stack_frame *frame)
{
	return *frame->file ? text_ends_with(frame->file, ".rs")
			    : !text_ends_with(frame->function, ")") &&
				      !text_ends_with(frame->function, ") const");
}

bool runtime_owns(const struct stack_frame *frame, const char *name)
{
	return matches_any(modules, text_file_name(frame->module)) ||
	       matches_any(files, frame->file) || matches_any(functions, name) ||
	       (may_be_rust(frame) && matches_any(rust_functions, name));
}

bool runtime_sounds_like_allocator(const char *name)
{
	static const char *const words[] = { "malloc", "calloc", "realloc",
					     "zalloc", "strdup", "strndup" };
	const char *function = strrchr(name, ':') ?: name;

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (strcasestr(function, words[i]))
			return true;
	return text_ends_with(function, "alloc") || text_ends_with(function, "Alloc");
}

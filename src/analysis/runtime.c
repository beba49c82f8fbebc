// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/runtime.h"

#include <fnmatch.h>
#include <string.h>

#include "util/text.h"

static const char *const modules[] = {
	"libc.so*",	    "libc-2.*",	    "libc.musl-*",     "ld-linux*",
	"ld-2.*",	    "ld-musl-*",    "ld64.so*",	       "libpthread[.-]*",
	"libdl[.-]*",	    "libgcc_s.so*", "libstdc++.so*",   "libc++.so*",
	"libc++abi.so*",    "libstd-*.so",  "libjemalloc.so*", "libtcmalloc*.so*",
	"libmimalloc*.so*", NULL,
};

static const char *const files[] = {
	"*/include/c++/*",
	"/rustc/*",
	"/rust/deps/*",
	"*library/alloc/src/*",
	"*library/core/src/*",
	"*library/std/src/*",
	"*/hashbrown-[0-9]*/src/*",
	NULL,
};

/* For code that is inlined or linked in, where the module says nothing. */
static const char *const functions[] = {
	"std::*",    "__gnu_cxx::*", "__cxa_*",	     "operator new*", "__rust_*", "__rustc::*",
	"__rdl_*",   "__rg_*",	     "malloc",	     "calloc",	      "realloc",  "reallocarray",
	"strdup",    "strndup",	     "__strdup",     "__strndup",     "_IO_*",	  "__libc_*",
	"_dl_*",     "_start",	     "start_thread", "clone",	      "clone3",	  "__clone",
	"__clone3",  "xmalloc",	     "xcalloc",	     "xrealloc",      "xstrdup",  "g_malloc",
	"g_malloc0", "g_realloc",    NULL,
};

/* A C++ program may well have namespaces of these names. */
static const char *const rust_functions[] = { "alloc::*", "core::*", "hashbrown::*", NULL };

static const char *const allocator_names[] = {
	"*alloc", "*malloc*", "*calloc*", "*realloc*", "*zalloc*", "*strdup*", "*strndup*", NULL,
};

static bool matches_any(const char *const *globs, const char *text, int flags)
{
	for (; *text && *globs; globs++)
		if (fnmatch(*globs, text, flags) == 0)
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
	return matches_any(modules, text_file_name(frame->module), 0) ||
	       matches_any(files, frame->file, 0) || matches_any(functions, name, 0) ||
	       (may_be_rust(frame) && matches_any(rust_functions, name, 0));
}

bool runtime_sounds_like_allocator(const char *name)
{
	const char *scope = strrchr(name, ':');

	return matches_any(allocator_names, scope ? scope + 1 : name, FNM_CASEFOLD);
}

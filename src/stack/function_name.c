// SPDX-License-Identifier: GPL-2.0-only
#include "stack/function_name.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

#undef ARRAY_SIZE /* libiberty has one too */
#include "util/macros.h"
#include "util/text.h"

enum {
	/* The demangler takes about 100 bytes of stack for each byte of the symbol. */
	MAX_SYMBOL_LENGTH = 8192
};

/* False once the name is full. */
static bool append(struct function_name *name, const char *text, size_t size)
{
	size_t length = strlen(name->text);
	size_t taken = MIN(size, sizeof(name->text) - 1 - length);

	memcpy(name->text + length, text, taken);
	name->text[length + taken] = '\0';
	if (taken < size)
		memcpy(name->text + sizeof(name->text) - sizeof("..."), "...", sizeof("..."));
	return taken == size;
}

void function_name_extend(struct function_name *name, const char *part)
{
	if (name->text[0])
		append(name, "::", 2);
	append(name, part, strlen(part));
}

struct demangling {
	struct function_name *name;
	jmp_buf full;
};

/* Back-references let a short symbol spell gigabytes, and the demanglers have no way to stop. */
static void take_demangled(const char *text, size_t size, void *context)
{
	struct demangling *demangling = context;

	if (!append(demangling->name, text, size))
		longjmp(demangling->full, 1);
}

static bool demangle(struct function_name *name, const char *symbol)
{
	struct demangling demangling = { .name = name };

	if (setjmp(demangling.full))
		return true;
	/* Rust's older symbols are also valid C++, which would keep the hash. */
	if (rust_demangle_callback(symbol, DMGL_NO_OPTS, take_demangled, &demangling))
		return true;
	name->text[0] = '\0';
	return cplus_demangle_v3_callback(symbol, DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, take_demangled,
					  &demangling);
}

static bool is_clone_suffix(const char *text)
{
	static const char *const numbered[] = { ".cold.",      ".constprop.",	".isra.",
						".part.",      ".lto_priv.",	".llvm.",
						".clone.",     ".specialized.", ".__uniq.",
						".localalias." };
	static const char *const plain[] = { ".cold", ".localalias", ".abi0" };

	for (size_t i = 0; i < ARRAY_SIZE(numbered); i++)
		if (text_starts_with(text, numbered[i]) &&
		    isdigit((unsigned char)text[strlen(numbered[i])]))
			return true;
	for (size_t i = 0; i < ARRAY_SIZE(plain); i++)
		if (strcmp(text, plain[i]) == 0)
			return true;
	return false;
}

void function_name_from_symbol(struct function_name *name, const char *symbol)
{
	char bare[MAX_SYMBOL_LENGTH];

	if (text_starts_with(symbol, "__GI_"))
		symbol += strlen("__GI_");
	snprintf(bare, sizeof(bare), "%s", symbol);
	bare[strcspn(bare, "@")] = '\0';

	/* Go's names, and Rust's older ones, have dots of their own. */
	char *dot = strchr(bare, '.');

	while (dot && !is_clone_suffix(dot))
		dot = strchr(dot + 1, '.');
	if (dot)
		*dot = '\0';

	name->text[0] = '\0';
	if (symbol_is_mangled(bare) && demangle(name, bare))
		return;
	name->text[0] = '\0';
	append(name, bare, strlen(bare));
}

bool symbol_is_mangled(const char *symbol)
{
	return text_starts_with(symbol, "_Z") || text_starts_with(symbol, "_R");
}

static size_t leading_underscores(const char *symbol)
{
	return symbol_is_mangled(symbol) ? 0 : strspn(symbol, "_");
}

int symbol_compare_aliases(const char *a, const char *b)
{
	/* The last puts operator new, _Znwm, before operator new[], _Znam. */
	return COMPARE(leading_underscores(a), leading_underscores(b)) ?:
	       COMPARE(strcspn(a, "@"), strcspn(b, "@")) ?: strcmp(b, a);
}

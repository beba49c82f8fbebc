// SPDX-License-Identifier: GPL-2.0-only
#include "probe/match.h"

#include "probe/wrappers.h"
#include "stack/function_name.h"
#include "util/macros.h"
#include "util/text.h"

/* What link-time optimisation appends to the name of a static function that it leaves intact. */
static bool has_harmless_suffix(const char *suffix)
{
	return text_starts_with(suffix, ".lto_priv.") || text_starts_with(suffix, ".llvm.");
}

const char *telling_word(const char *path, size_t *length)
{
	const char *end = strstr(path, "operator ") ?: strchr(path, '\0');

	end = MIN(end, path + strcspn(path, "<"));
	while (end > path && end[-1] == ':')
		end--;

	const char *colon = memrchr(path, ':', end - path);
	const char *word = colon ? colon + 1 : path;

	*length = end - word;
	return word;
}

static bool spelled(const struct symbol *symbol, const char *prefix, const char *name)
{
	const char *rest = symbol->name;

	for (; *prefix && *prefix == *rest; prefix++)
		rest++;
	for (; !*prefix && *name && *name == *rest; name++)
		rest++;
	return !*prefix && !*name &&
	       (rest == symbol->name + symbol->name_length || has_harmless_suffix(rest));
}

static bool same_but_for_spaces(const char *a, const char *b)
{
	for (;; a++, b++) {
		a += strspn(a, " ");
		b += strspn(b, " ");
		if (*a != *b || !*a)
			return *a == *b;
	}
}

/* Few names are worth demangling. A dot marks a clone. */
static bool demangles_to(const struct symbol *symbol, const char *path)
{
	struct function_name name;
	size_t length;

	if (!symbol_is_mangled(symbol->name))
		return false;

	const char *word = telling_word(path, &length), *dot = strchr(symbol->name, '.');

	if (!memmem(symbol->name, symbol->name_length, word, length) ||
	    (dot && !has_harmless_suffix(dot)))
		return false;
	function_name_from_symbol(&name, symbol->name);
	return same_but_for_spaces(name.text, path);
}

bool definition_names(const struct allocator *allocator, const struct function_definition *function,
		      const struct symbol *symbol)
{
	if (spelled(symbol, "", function->symbol))
		return true;
	vector_for_each(prefix, &allocator->prefixes.list) {
		if (spelled(symbol, *prefix, function->symbol))
			return true;
	}
	return !allocator->built_in && demangles_to(symbol, function->symbol);
}

bool allocator_accepts_binary(const struct allocator *allocator, const struct binary *binary)
{
	const char *own_name = elf_file_dynamic_string(binary->file, DT_SONAME, 0);

	return allocator_accepts_names(allocator, text_file_name(binary->path), own_name);
}

static bool same_name(const struct symbol *a, const struct symbol *b)
{
	return a->name_length == b->name_length && memcmp(a->name, b->name, a->name_length) == 0;
}

static int add(struct matches *matches, struct match match)
{
	struct match *first = NULL;

	vector_for_each(known, &matches->list) {
		if (known->allocator->heap != match.allocator->heap ||
		    known->symbol.address != match.symbol.address)
			continue;
		if (same_name(&known->symbol, &match.symbol)) {
			known->symbol.old_version &= match.symbol.old_version;
			return 0;
		}
		first = first ?: known;
	}
	if (first) {
		match.alias_of = first->definition;
		if (match.returns == ADVICE_SITES)
			first->returns = ADVICE_SITES;
	}
	return vector_push(&matches->list, match);
}

int matches_add(struct matches *matches, const struct allocator *allocator,
		const struct symbols *symbols)
{
	vector_for_each(function, &allocator->functions) {
		vector_for_each(symbol, &symbols->list) {
			if (definition_names(allocator, function, symbol) &&
			    add(matches, (struct match){ .allocator = allocator,
							 .definition = function,
							 .symbol = *symbol,
							 .returns = allocator->returns }))
				return -ENOMEM;
		}
	}
	return 0;
}

static bool defines_any(const struct symbols *symbols, const struct words *names,
			const struct words *prefixes)
{
	vector_for_each(name, &names->list) {
		vector_for_each(symbol, &symbols->list) {
			if (spelled(symbol, "", *name))
				return true;
			vector_for_each(prefix, &prefixes->list) {
				if (spelled(symbol, *prefix, *name))
					return true;
			}
		}
	}
	return false;
}

/*
 * An allocator's own operators may call its malloc on a slow path alone. Stripping hides which
 * allocator it is, but not that it is one. Every static program defines malloc, though.
 */
static bool is_allocator_itself(const struct symbols *symbols, const struct allocator *allocator,
				const struct binary *binary)
{
	return defines_any(symbols, &allocator->always_with, &allocator->prefixes) ||
	       (!elf_file_is_static_program(binary->file) &&
		defines_any(symbols, &allocator->unless_calling, &allocator->prefixes));
}

/* Judged by the first allocating function: the others may merely lead to that one. */
static bool only_wraps(const struct matches *matches, size_t first,
		       const struct allocator *allocator, struct binary *binary)
{
	if (!allocator->unless_calling.list.count)
		return false;
	for (size_t i = first; i < matches->list.count; i++) {
		const struct match *match = &matches->list.items[i];

		if (match->definition->call == CALL_ALLOCATE)
			return function_may_reach(binary, match->symbol.address,
						  &allocator->unless_calling);
	}
	return true;
}

static void set_own_code(struct matches *matches, size_t first)
{
	struct code_range span = { UINT64_MAX, 0 };

	for (size_t i = first; i < matches->list.count; i++) {
		const struct symbol *symbol = &matches->list.items[i].symbol;

		span.start = MIN(span.start, symbol->address);
		span.end = MAX(span.end, symbol->address + symbol->size);
	}
	for (size_t i = first; i < matches->list.count; i++)
		matches->list.items[i].own_code = span;
}

static int add_spellings(struct interner *names, const char *name, const struct words *prefixes)
{
	uint32_t index;
	int result = interner_add(names, name, strlen(name), &index);

	vector_for_each(prefix, &prefixes->list) {
		char text[512];

		snprintf(text, sizeof(text), "%s%s", *prefix, name);
		result = result ?: interner_add(names, text, strlen(text), &index);
	}
	return result;
}

static int list_built_in_names(struct interner *names, const struct definitions *definitions)
{
	int result = 0;

	vector_for_each(allocator, &definitions->allocators) {
		const struct words *prefixes = &allocator->prefixes;

		if (!allocator->built_in)
			continue;
		vector_for_each(function, &allocator->functions)
			result = result ?: add_spellings(names, function->symbol, prefixes);
		vector_for_each(name, &allocator->required.list)
			result = result ?: add_spellings(names, *name, prefixes);
		vector_for_each(name, &allocator->always_with.list)
			result = result ?: add_spellings(names, *name, prefixes);
	}
	return result;
}

/* One pass over what may be a million symbols finds the few that are worth comparing. */
static int shortlist(struct symbols *few, const struct symbols *all,
		     const struct definitions *definitions)
{
	CLEANUP(interner_fini) struct interner names = { 0 };
	uint32_t index;

	if (list_built_in_names(&names, definitions))
		return -ENOMEM;
	vector_for_each(symbol, &all->list) {
		if (interner_find(&names, symbol->name, strcspn(symbol->name, ".@"), &index) &&
		    vector_push(&few->list, *symbol))
			return -ENOMEM;
	}
	return 0;
}

int matches_find(struct matches *matches, const struct definitions *definitions,
		 struct binary *binary)
{
	CLEANUP(symbols_fini) struct symbols few = { 0 };

	if (shortlist(&few, &binary->symbols, definitions))
		return -ENOMEM;
	vector_for_each(allocator, &definitions->allocators) {
		const struct symbols *symbols = allocator->built_in ? &few : &binary->symbols;
		size_t first = matches->list.count;

		if (!allocator_accepts_binary(allocator, binary) ||
		    (allocator->required.list.count &&
		     !defines_any(symbols, &allocator->required, &allocator->prefixes)))
			continue;
		if (matches_add(matches, allocator, symbols))
			return -ENOMEM;
		if (!is_allocator_itself(symbols, allocator, binary) &&
		    only_wraps(matches, first, allocator, binary))
			matches->list.count = first;
		if (allocator->compact)
			set_own_code(matches, first);
	}
	return 0;
}

// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/short_name.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#include "util/cleanup.h"
#include "util/macros.h"
#include "util/text.h"

enum {
	LONGEST_KEPT_ARGUMENTS = 16, /* with their brackets */
	RUST_HASH_DIGITS = 16,
	MAX_NESTED_TRAITS = 4,
};

/* No rule lengthens a name, so the output fits in as many bytes as the input. */
struct shortener {
	const char *at;
	const char *end;
	char *out;
	size_t length;
	unsigned int depth;
};

static bool is_word(char character)
{
	return isalnum((unsigned char)character) || character == '_';
}

static void keep(struct shortener *name, size_t length)
{
	length = MIN(length, (size_t)(name->end - name->at));
	memcpy(name->out + name->length, name->at, length);
	name->length += length;
	name->at += length;
}

static bool replace(struct shortener *name, const char *from, const char *to)
{
	if (!text_starts_with(name->at, from))
		return false;
	name->length = stpcpy(name->out + name->length, to) - name->out;
	name->at += strlen(from);
	return true;
}

/* Just past the bracket that closes the one at `open`, or NULL. */
static const char *past_group(const char *open, const char *end)
{
	size_t angles = 0, others = 0;

	for (const char *at = open; at < end; at++) {
		if (strchr("([{", *at))
			others++;
		else if (strchr(")]}", *at) && others)
			others--;
		else if (*at == '<' && !others)
			angles++;
		else if (*at == '>' && !others && angles && at[-1] != '-')
			angles--;
		if (!angles && !others)
			return at + 1;
	}
	return NULL;
}

static bool drop_noise(struct shortener *name)
{
	static const char *const replacements[][2] = {
		{ "(anonymous namespace)::", "" },
		{ "std::__cxx11::", "std::" },
		{ "std::__1::", "std::" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(replacements); i++)
		if (replace(name, replacements[i][0], replacements[i][1]))
			return true;
	if (text_starts_with(name->at, "::h") &&
	    strspn(name->at + 3, "0123456789abcdef") == RUST_HASH_DIGITS) {
		name->at += 3 + RUST_HASH_DIGITS;
		return true;
	}
	return false;
}

static bool is_clone_suffix(const char *text)
{
	static const char *const suffixes[] = { ".isra",     ".constprop", ".part.",	  ".cold",
						".lto_priv", ".llvm.",	   ".localalias", "@" };

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
		if (text_starts_with(text, suffixes[i]) && strcmp(text, "@plt") != 0)
			return true;
	return false;
}

/* An operator's own brackets and spaces belong to its name. */
static void keep_operator(struct shortener *name)
{
	keep(name, strlen("operator"));
	if (text_starts_with(name->at, "()"))
		keep(name, 2);
	else if (*name->at == ' ')
		keep(name, strcspn(name->at, "(<"));
	else
		keep(name, strspn(name->at, "<>=!+-*/%^&|~,[]"));
	keep(name, text_starts_with(name->at, " <"));
}

static void shorten_arguments(struct shortener *name, const char *past)
{
	static const char string[] = "basic_string";
	size_t length = strlen(string);

	if (name->length >= length && !memcmp(name->out + name->length - length, string, length) &&
	    text_starts_with(name->at, "<char,"))
		name->length = stpcpy(name->out + name->length - length, "string") - name->out;
	else if (past - name->at <= LONGEST_KEPT_ARGUMENTS)
		keep(name, past - name->at);
	else
		name->length = stpcpy(name->out + name->length, "<...>") - name->out;
	name->at = past;
}

static bool shorten(struct shortener *name);

/* Rust's `<Type as Trait>::method` goes by the type, or by the trait if the type has no path. */
static bool shorten_qualifier(struct shortener *name, const char *past)
{
	struct shortener inner = { name->at + 1, past - 1, name->out, 0, name->depth + 1 };
	const char *as = memmem(inner.at, inner.end - inner.at, " as ", 4);

	if (!text_starts_with(past, "::") || inner.depth > MAX_NESTED_TRAITS)
		return false;
	inner.at += strspn(inner.at, "&*");
	if (as && strcspn(inner.at, ":") < strcspn(inner.at, "<([") &&
	    inner.at + strcspn(inner.at, ":") < as)
		inner.end = as;
	else if (as)
		inner.at = as + 4;
	if (*inner.at == '[')
		keep(&inner, inner.end - inner.at);
	if (!shorten(&inner))
		return false;
	name->length = inner.length;
	name->at = past;
	return true;
}

/* Parameters end the name, unless a lambda or a local class follows. */
static void skip_parameters(struct shortener *name, const char *past)
{
	bool is_return_type = *past == ' ' && name->length == strlen("decltype") &&
			      !memcmp(name->out, "decltype", name->length);

	if (text_starts_with(past, " const::"))
		past += strlen(" const");
	name->at = is_return_type || *past == ':' || *past == '#' ? past : name->end;
}

static bool shorten_group(struct shortener *name)
{
	const char *past = past_group(name->at, name->end);

	if (!past)
		return false;
	if (*name->at == '[')
		name->at = past; /* an ABI tag, or a Rust crate's hash */
	else if (*name->at == '<' && name->length)
		shorten_arguments(name, past);
	else if (*name->at == '<')
		return shorten_qualifier(name, past);
	else if (name->length && name->out[name->length - 1] == '.')
		keep(name, past - name->at); /* a Go method's receiver */
	else
		skip_parameters(name, past);
	return true;
}

static bool shorten(struct shortener *name)
{
	while (name->at < name->end) {
		bool starts_word = !name->length || !is_word(name->out[name->length - 1]);

		if (drop_noise(name) || replace(name, "decltype (", "decltype")) {
			name->at -= name->at[-1] == '(';
		} else if (name->length && is_clone_suffix(name->at)) {
			break;
		} else if (starts_word && text_starts_with(name->at, "operator") &&
			   !is_word(name->at[strlen("operator")])) {
			keep_operator(name);
		} else if (strchr("<([", *name->at)) {
			if (!shorten_group(name))
				return false;
		} else if (*name->at == ' ' && strchr(name->at, '(')) {
			name->length = 0; /* that was the return type */
			name->at++;
		} else {
			keep(name, 1);
		}
	}
	return name->length;
}

char *short_name(const char *name)
{
	size_t length = strlen(name);
	CLEANUP(free) char *out = malloc(length + 1);
	struct shortener shortener = { name, name + length, out, 0, 0 };

	if (!out || !shorten(&shortener))
		return strdup(name);
	out[shortener.length] = '\0';
	return TAKE(out);
}

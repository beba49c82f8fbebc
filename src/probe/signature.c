// SPDX-License-Identifier: GPL-2.0-only
/* The value of an alloc, realloc, free or share line: "pool_alloc(_, size=nbytes)". */
#include <ctype.h>
#include <string.h>

#include "probe/allocator.h"

#define BIT(role) (1U << (role))
#define SIZES (BIT(ROLE_SIZE) | BIT(ROLE_COUNT) | BIT(ROLE_ALIGN))

static const char *const role_names[ROLES] = {
	[ROLE_ALIGN] = "align", [ROLE_PTR] = "ptr", [ROLE_COUNT] = "count",
	[ROLE_SIZE] = "size",	[ROLE_OUT] = "out",
};

static const struct {
	const char *what;
	unsigned int needed;
	unsigned int allowed;
} rules[] = {
	[CALL_ALLOCATE] = { "alloc", BIT(ROLE_SIZE), SIZES | BIT(ROLE_OUT) },
	[CALL_RESIZE] = { "realloc", BIT(ROLE_SIZE) | BIT(ROLE_PTR),
			  SIZES | BIT(ROLE_PTR) | BIT(ROLE_OUT) },
	[CALL_RELEASE] = { "free", BIT(ROLE_PTR), SIZES | BIT(ROLE_PTR) },
	[CALL_SHARE] = { "share", 0, 0 },
};

static char *trim(char *text)
{
	char *end = strchr(text, '\0');

	while (end > text && isspace((unsigned char)end[-1]))
		*--end = '\0';
	return text + strspn(text, " \t");
}

/* Bytes past ASCII are letters: C, C++ and Rust allow them in names. */
static bool is_name(const char *text, const char *punctuation)
{
	for (const char *at = text; *at; at++) {
		if (!isalnum((unsigned char)*at) && !(*at & 0x80) && !strchr(punctuation, *at))
			return false;
	}
	return *text;
}

static int parse_argument(struct function_definition *function, char *text, unsigned int position,
			  struct interner *strings, struct error *err)
{
	char *parameter = text;
	const char *word = trim(strsep(&parameter, "="));
	enum role role = 0;

	if (strcmp(word, "_") == 0 && !parameter)
		return 0;
	while (role < ROLES && strcasecmp(word, role_names[role]) != 0)
		role++;
	if (role == ROLES) {
		error_explain(err, EINVAL, "unknown role '%s' in argument %u", word, position + 1);
		return error_remedy(err, "the roles are size, count, align, ptr, out and _");
	}
	if (!(rules[function->call].allowed & BIT(role)))
		return error_explain(err, EINVAL, "'%s' takes no '%s' argument",
				     rules[function->call].what, role_names[role]);

	struct argument *argument = &function->arguments[role];

	if (argument->present)
		return error_explain(err, EINVAL, "the role '%s' is given twice", role_names[role]);
	*argument = (struct argument){ .present = true, .position = position };
	if (!parameter)
		return 0;
	parameter = trim(parameter);
	if (!is_name(parameter, "_$"))
		return error_explain(err, EINVAL, "expected a parameter's name after '%s='", word);
	argument->parameter = interner_keep(strings, parameter, strlen(parameter));
	return argument->parameter ? 0 : error_no_memory(err);
}

static int check_roles(const struct function_definition *function, struct error *err)
{
	for (enum role role = 0; role < ROLES; role++) {
		if ((rules[function->call].needed & BIT(role)) &&
		    !function->arguments[role].present)
			return error_explain(
				err, EINVAL, "'%s' needs a '%s' argument, and %s has none",
				rules[function->call].what, role_names[role], function->symbol);
	}
	return 0;
}

/* Spaces and the like belong only in a template's arguments and in an operator's name. */
static bool is_function_name(const char *text)
{
	bool is_cpp = strstr(text, "operator ") || strchr(text, '<');

	return is_name(text, is_cpp ? "_$.:<>[],*& " : "_$.:");
}

int signature_parse(struct function_definition *function, const char *text,
		    struct interner *strings, struct error *err)
{
	CLEANUP(free) char *copy = strdup(text);

	if (!copy)
		return error_no_memory(err);

	char *list = copy;
	const char *symbol = trim(strsep(&list, "("));
	char *end = list ? strchr(list, ')') : NULL;

	if (!end || end[1 + strspn(end + 1, "; \t")] || !is_function_name(symbol)) {
		error_explain(err, EINVAL, "expected a function and its arguments, not '%s'", text);
		return error_remedy(err, "write it like this: alloc = pool_alloc(_, size)");
	}
	*end = '\0';
	function->symbol = interner_keep(strings, symbol, strlen(symbol));
	if (!function->symbol)
		return error_no_memory(err);
	if (!*trim(list))
		list = NULL;
	for (unsigned int position = 0; list; position++) {
		if (position == MAX_ARGUMENTS)
			return error_explain(err, EINVAL,
					     "a function may have at most %d arguments",
					     MAX_ARGUMENTS);
		if (parse_argument(function, strsep(&list, ","), position, strings, err))
			return -err->code;
	}
	return check_roles(function, err);
}

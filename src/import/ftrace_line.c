// SPDX-License-Identifier: GPL-2.0-only
#include "import/ftrace_line.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "util/clock.h"

#define BLANKS " \t"
#define DIGITS "0123456789"

static char *skip(char *text, const char *characters)
{
	return text + strspn(text, characters);
}

static char *skip_token(char *text)
{
	return skip(text + strcspn(text, BLANKS), BLANKS);
}

/* Parses "TID (PID) [CPU] " and returns what follows, or NULL. An unknown pid is all dashes. */
static char *parse_ids(char *text, struct ftrace_line *line)
{
	if (!isdigit((unsigned char)*text))
		return NULL;
	line->tid = strtoul(text, &text, 10);
	line->pid = 0;
	text = skip(text, BLANKS);
	if (*text == '(') {
		text = skip(text + 1, BLANKS "-");
		line->pid = strtoul(text, &text, 10);
		if (*text != ')')
			return NULL;
		text = skip(text + 1, BLANKS);
	}
	if (*text != '[' || *skip(text + 1, DIGITS) != ']')
		return NULL;
	return skip_token(text);
}

/* Parses "SECONDS.FRACTION:", or the bare count of a clock such as x86-tsc. */
static bool parse_time(char *text, uint64_t *time_ns)
{
	if (!isdigit((unsigned char)*text))
		return false;
	*time_ns = strtoull(text, &text, 10);
	if (*text == '.') {
		*time_ns *= NS_PER_SECOND;
		for (uint64_t unit = NS_PER_SECOND / 10; isdigit((unsigned char)*++text);
		     unit /= 10)
			*time_ns += (*text - '0') * unit;
	}
	return *text == ':';
}

static bool parse_after_name(char *text, struct ftrace_line *line)
{
	text = parse_ids(text, line);
	if (text && !parse_time(text, &line->time_ns))
		text = skip_token(text);
	if (!text || !parse_time(text, &line->time_ns))
		return false;
	text = skip_token(text);

	char *end = text + strcspn(text, BLANKS ":");

	line->event = line->fields = "";
	if (*end == ':') {
		*end = '\0';
		line->event = text;
		line->fields = end + 1;
	}
	return true;
}

/* A task's name may hold dashes and spaces, so each dash is tried in turn. */
bool ftrace_line_parse(char *text, struct ftrace_line *line)
{
	text = skip(text, BLANKS);
	for (char *dash = text; (dash = strchr(dash, '-')); dash++) {
		if (parse_after_name(dash + 1, line)) {
			*dash = '\0';
			line->task_name = text;
			return true;
		}
	}
	return false;
}

int ftrace_line_field(const struct ftrace_line *line, const char *name, uint64_t *value)
{
	size_t length = strlen(name);
	char *end;

	for (const char *at = line->fields; (at = strstr(at, name)); at += length) {
		if (at == line->fields || !isblank((unsigned char)at[-1]) || at[length] != '=')
			continue;
		at += length + 1;
		errno = 0;
		*value = strtoull(at, &end, 0);
		return errno || end == at || (*end && !isblank((unsigned char)*end)) ? -1 : 1;
	}
	return 0;
}

// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/suppressions.h"

#include <ctype.h>
#include <string.h>

#include "analysis/frames.h"
#include "analysis/pattern.h"
#include "analysis/runtime.h"
#include "analysis/short_name.h"
#include "util/file.h"
#include "util/macros.h"
#include "util/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_RULE UINT32_MAX

/* Blocks that a runtime takes once and keeps. */
static const struct built_in {
	const char *pattern;
	bool once_per_process;
} built_ins[] = {
	/* The buffers of stdin and stdout, but not those of files that are opened and forgotten. */
	{ "^_IO_file_doallocate$", true },
	{ "^_IO_wfile_doallocate$", true },
	/* Link maps, thread-local storage, and libstdc++'s reserve for exceptions. */
	{ "/ld-linux", false },
	{ "/ld-musl", false },
	{ "eh_alloc.cc", true },
	{ "^setlocale$", false },
	{ "^__gconv_", false },
	{ "^tzset", false },
	{ "^__tz", false },
	{ "^__nss_", false },
	{ "^std::io::stdio::std", true },
	{ "^std::rt::init", false },
	{ "^std::sys::*::stack_overflow::", false },
};

void suppressions_fini(struct suppressions *suppressions)
{
	vector_for_each(rule, &suppressions->rules)
		free(rule->pattern);
	vector_fini(&suppressions->rules);
}

static int add_rule(struct suppressions *suppressions, const char *pattern, struct suppression rule,
		    struct error *err)
{
	rule.pattern = strdup(pattern);
	if (rule.pattern && !vector_push(&suppressions->rules, rule))
		return 0;
	free(rule.pattern);
	return error_no_memory(err);
}

int suppressions_add_built_in(struct suppressions *suppressions, struct error *err)
{
	int result = 0;

	for (size_t i = 0; !result && i < ARRAY_SIZE(built_ins); i++) {
		struct suppression rule = { .built_in = true,
					    .once_per_process = built_ins[i].once_per_process };

		result = add_rule(suppressions, built_ins[i].pattern, rule, err);
	}
	return result;
}

static char *trim(char *text)
{
	size_t length = strlen(text);

	while (length && isspace((unsigned char)text[length - 1]))
		text[--length] = '\0';
	return text + strspn(text, " \t\f\v");
}

/* A comment starts a line or follows a blank: C++ lambdas have a '#' inside their names. */
static char *without_comment(char *line)
{
	for (char *at = line; (at = strchr(at, '#')); at++) {
		if (at == line || isspace((unsigned char)at[-1])) {
			*at = '\0';
			break;
		}
	}
	return trim(line);
}

static int parse_line(struct suppressions *suppressions, char *line, const char *name,
		      size_t number, struct error *err)
{
	if (text_starts_with(line, BYTE_ORDER_MARK))
		line += strlen(BYTE_ORDER_MARK);
	line = without_comment(line);
	if (!*line)
		return 0;

	char *colon = strncasecmp(line, "leak", 4) == 0 ? trim(line + 4) : NULL;

	if (!colon || *colon != ':') {
		error_explain(err, EINVAL, "%s:%zu: expected 'leak:PATTERN', not '%.80s'", name,
			      number, line);
		return error_remedy(
			err, "memprobe-suppressions(5) has the syntax, which is LeakSanitizer's");
	}

	const char *pattern = trim(colon + 1);

	if (!*pattern) {
		error_explain(err, EINVAL, "%s:%zu: 'leak:' has no pattern", name, number);
		return error_remedy(err, "name a function, a source file or a library after it");
	}
	if (suppressions->rules.count >= SUPPRESSIONS_MAX_RULES)
		return error_explain(err, E2BIG, "%s:%zu: there are more than %d suppressions",
				     name, number, SUPPRESSIONS_MAX_RULES);
	suppressions->has_user_rules = true;
	return add_rule(suppressions, pattern, (struct suppression){ 0 }, err);
}

int suppressions_parse(struct suppressions *suppressions, const char *text, size_t size,
		       const char *name, struct error *err)
{
	if (memchr(text, '\0', size)) {
		error_explain(err, EINVAL, "'%s' holds NUL bytes: it is binary, or UTF-16", name);
		return error_remedy(err, "save the suppressions as UTF-8 text");
	}

	CLEANUP(free) char *copy = strndup(text, size);
	int result = copy ? 0 : error_no_memory(err);
	char *next = copy;

	for (size_t number = 1; !result && *next; number++) {
		char *line = next, *end = line + strcspn(line, "\r\n");

		next = end + (text_starts_with(end, "\r\n") ? 2 : *end != '\0');
		*end = '\0';
		result = parse_line(suppressions, line, name, number, err);
	}
	return result;
}

int suppressions_load(struct suppressions *suppressions, const char *path, struct error *err)
{
	CLEANUP(free) char *text = NULL;
	size_t size;
	int result = file_read(path, SUPPRESSIONS_MAX_FILE_SIZE, &text, &size);

	if (result == -EFBIG)
		return error_explain(err, result,
				     "'%s' is too large for suppressions: the limit is %d MiB",
				     path, SUPPRESSIONS_MAX_FILE_SIZE >> 20);
	if (result < 0)
		return error_set(err, result, "cannot read the suppressions in '%s'", path);
	return suppressions_parse(suppressions, text, size, path, err);
}

/* What the rules make of one frame of the catalog. */
struct verdict {
	bool known;
	bool in_runtime;
	uint32_t first_rule[2]; /* of the user's, and of the built-in ones */
};

static int judge_frame(const struct suppressions *suppressions, const struct stack_frame *frame,
		       struct verdict *verdict)
{
	CLEANUP(free) char *name = short_name(frame->function);

	if (!name)
		return -ENOMEM;
	*verdict = (struct verdict){ true, runtime_owns(frame, name), { NO_RULE, NO_RULE } };
	vector_for_each(rule, &suppressions->rules) {
		uint32_t *first = &verdict->first_rule[rule->built_in];

		if (*first == NO_RULE && (pattern_matches(rule->pattern, frame->function) ||
					  pattern_matches(rule->pattern, name) ||
					  pattern_matches(rule->pattern, frame->file) ||
					  pattern_matches(rule->pattern, frame->module)))
			*first = rule - suppressions->rules.items;
	}
	return 0;
}

/* A built-in rule does not reach past the program's own code: a constructor's leak still shows. */
static int judge_stack(const struct suppressions *suppressions, struct frame_walk walk,
		       struct verdict *verdicts, uint32_t *rule)
{
	struct stack_frame frame;
	bool past_runtime = false;

	*rule = NO_RULE;
	while ((!past_runtime || suppressions->has_user_rules) && frame_walk_next(&walk, &frame)) {
		struct verdict *verdict = &verdicts[frame.index];

		if (!verdict->known && judge_frame(suppressions, &frame, verdict))
			return -ENOMEM;
		*rule = MIN(*rule, verdict->first_rule[false]);
		if (!past_runtime)
			*rule = MIN(*rule, verdict->first_rule[true]);
		past_runtime |= !verdict->in_runtime;
	}
	return 0;
}

int suppressions_apply(struct suppressions *suppressions, const struct replay *replay,
		       struct site_list *sites)
{
	const struct catalog *catalog = replay_catalog(replay);
	CLEANUP(free)
	struct verdict *verdicts = calloc(catalog->frames.count + 1, sizeof(*verdicts));

	if (!verdicts)
		return -ENOMEM;
	vector_for_each(site, sites) {
		uint32_t index = NO_RULE;

		if (site->totals.unfreed_blocks &&
		    judge_stack(suppressions, frame_walk_start(catalog, site->stack), verdicts,
				&index))
			return -ENOMEM;
		if (index == NO_RULE ||
		    (suppressions->rules.items[index].once_per_process &&
		     site->totals.unfreed_blocks > replay_process_count(replay)))
			continue;
		site->suppressed = true;
		suppressions->rules.items[index].bytes += site->totals.unfreed_bytes;
		suppressions->rules.items[index].blocks += site->totals.unfreed_blocks;
		suppressions->bytes += site->totals.unfreed_bytes;
		suppressions->blocks += site->totals.unfreed_blocks;
	}
	return 0;
}

// SPDX-License-Identifier: GPL-2.0-only
/* Reads a probe file's sections and keys. inih gets one line at a time, so errors know which. */
#include <ini.h>
#include <string.h>

#include "probe/allocator.h"
#include "util/macros.h"
#include "util/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

enum {
	MAX_LINE_LENGTH = 196, /* what inih's buffer holds */
	MAX_HEAP_NAME_LENGTH = 48, /* likewise, as a section may lend its name */
	MAX_SECTIONS = 200,
	MAX_FUNCTIONS = 2000,
	MAX_WORDS = 32,
};

struct parser {
	struct definitions *definitions;
	struct allocator blank; /* what each section starts from */
	const char *rest;
	unsigned int line;
	bool section_pending;
	struct error *err;
	unsigned int failed_line;
};

static const struct {
	const char *key;
	enum call_kind call;
} function_keys[] = {
	{ "alloc", CALL_ALLOCATE },
	{ "realloc", CALL_RESIZE },
	{ "free", CALL_RELEASE },
	{ "share", CALL_SHARE },
};

static const struct {
	const char *key;
	size_t offset;
	bool globs;
} list_keys[] = {
	{ "library", offsetof(struct allocator, libraries), true },
	{ "exclude", offsetof(struct allocator, excluded), true },
	{ "known_as", offsetof(struct allocator, known_as), true },
	{ "requires", offsetof(struct allocator, required), false },
	{ "prefix", offsetof(struct allocator, prefixes), false },
	{ "unless_calling", offsetof(struct allocator, unless_calling), false },
	{ "always_with", offsetof(struct allocator, always_with), false },
};

static size_t length_without_comment(const char *line, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		if (strchr("#;", line[i]) && (i == 0 || strchr(" \t", line[i - 1])))
			return i;
	}
	return length;
}

/* Drops the indentation too, which inih would take for the continuation of a value. */
static char *next_line(char *buffer, int size, void *context)
{
	struct parser *parser = context;

	if (!*parser->rest || parser->failed_line)
		return NULL;

	const char *line = parser->rest + strspn(parser->rest, " \t");
	const char *end = line + strcspn(line, "\r\n");
	size_t length = length_without_comment(line, end - line);

	while (length && strchr(" \t", line[length - 1]))
		length--;
	parser->rest = end + (text_starts_with(end, "\r\n") ? 2 : *end != '\0');
	parser->line++;
	if (length > MAX_LINE_LENGTH || length >= (size_t)size) {
		error_explain(parser->err, EINVAL, "a line may hold at most %d bytes",
			      MAX_LINE_LENGTH);
		parser->failed_line = parser->line;
		return NULL;
	}
	if (line[0] == '[') {
		parser->section_pending = true;
		parser->blank.line = parser->line;
	}
	snprintf(buffer, size, "%.*s", (int)length, line);
	return buffer;
}

static int start_section(struct parser *parser, const char *name)
{
	struct definitions *definitions = parser->definitions;
	struct allocator allocator = parser->blank;
	size_t length, sections = 0;

	vector_for_each(other, &definitions->allocators)
		sections += !other->built_in;
	if (sections >= MAX_SECTIONS)
		return error_explain(parser->err, E2BIG, "there may be at most %d sections",
				     MAX_SECTIONS);
	name += strspn(name, " \t");
	for (length = strlen(name); length && strchr(" \t", name[length - 1]);)
		length--;
	allocator.name = interner_keep(&definitions->strings, name, length);
	if (!allocator.name || vector_push(&definitions->allocators, allocator))
		return error_no_memory(parser->err);
	parser->section_pending = false;
	return 0;
}

static int add_function(struct parser *parser, struct allocator *allocator, enum call_kind call,
			const char *value)
{
	struct function_definition function = { .call = call, .line = parser->line };
	size_t total = 0;

	if (signature_parse(&function, value, &parser->definitions->strings, parser->err))
		return -parser->err->code;
	vector_for_each(other, &allocator->functions) {
		if (other->symbol == function.symbol)
			return error_explain(parser->err, EINVAL,
					     "%s is already defined on line %u", function.symbol,
					     other->line);
	}
	vector_for_each(other, &parser->definitions->allocators)
		total += other->built_in ? 0 : other->functions.count;
	if (total >= MAX_FUNCTIONS)
		return error_explain(parser->err, E2BIG, "there may be at most %d functions",
				     MAX_FUNCTIONS);
	return vector_push(&allocator->functions, function) ? error_no_memory(parser->err) : 0;
}

static int add_words(struct parser *parser, struct words *words, const char *value, bool globs)
{
	static const char separators[] = " \t,\"";

	for (const char *at = value; *(at += strspn(at, separators));) {
		size_t length = strcspn(at, separators);
		const char *word = interner_keep(&parser->definitions->strings, at, length);

		if (words->list.count >= MAX_WORDS)
			return error_explain(parser->err, E2BIG, "a key may list at most %d words",
					     MAX_WORDS);
		if (word && globs && strchr(word, '/')) {
			error_explain(parser->err, EINVAL, "'%s' is a path, not a file's name",
				      word);
			return error_remedy(parser->err, "leave out the folder: %s",
					    text_file_name(word));
		}
		if (!word || vector_push(&words->list, word))
			return error_no_memory(parser->err);
		at += length;
	}
	return 0;
}

static int set_heap(struct parser *parser, struct allocator *allocator, const char *name)
{
	if (allocator->heap)
		return error_explain(parser->err, EINVAL, "the section already names its heap");
	if (!*name || strlen(name) > MAX_HEAP_NAME_LENGTH || strpbrk(name, "\"'"))
		return error_explain(parser->err, EINVAL,
				     "a heap's name has 1 to %d bytes and no quotes",
				     MAX_HEAP_NAME_LENGTH);
	if (strcasecmp(name, "mmap") == 0)
		return error_explain(parser->err, EINVAL, "the heap 'mmap' is kept for --mmap");
	if (strcasecmp(name, "malloc") == 0)
		name = "malloc";
	allocator->heap = interner_keep(&parser->definitions->strings, name, strlen(name));
	return allocator->heap ? 0 : error_no_memory(parser->err);
}

static int set_returns(struct parser *parser, struct allocator *allocator, const char *value)
{
	if (strcasecmp(value, "uretprobe") == 0)
		allocator->returns = ADVICE_URETPROBE;
	else if (strcasecmp(value, "sites") == 0)
		allocator->returns = ADVICE_SITES;
	else
		return error_explain(parser->err, EINVAL,
				     "'returns' is 'uretprobe' or 'sites', not '%s'", value);
	return 0;
}

static int set_flag(bool *flag, const char *value)
{
	*flag = strcasecmp(value, "yes") == 0;
	return 0;
}

static int set_key(struct parser *parser, struct allocator *allocator, const char *key,
		   const char *value)
{
	if (!*value)
		return error_explain(parser->err, EINVAL, "'%s' has no value", key);
	for (size_t i = 0; i < ARRAY_SIZE(function_keys); i++) {
		if (strcasecmp(key, function_keys[i].key) == 0)
			return add_function(parser, allocator, function_keys[i].call, value);
	}
	for (size_t i = 0; i < ARRAY_SIZE(list_keys); i++) {
		if (strcasecmp(key, list_keys[i].key) == 0)
			return add_words(parser, (void *)((char *)allocator + list_keys[i].offset),
					 value, list_keys[i].globs);
	}
	if (strcasecmp(key, "heap") == 0)
		return set_heap(parser, allocator, value);
	if (strcasecmp(key, "returns") == 0)
		return set_returns(parser, allocator, value);
	if (strcasecmp(key, "install") == 0)
		return set_flag(&allocator->installed, value);
	if (strcasecmp(key, "compact") == 0)
		return set_flag(&allocator->compact, value);
	error_explain(parser->err, EINVAL, "unknown key '%s'", key);
	return error_remedy(
		parser->err,
		"the usual keys are heap, library, alloc, realloc and free: see memprobe-probes(5)");
}

static int take_key(void *context, const char *section, const char *key, const char *value)
{
	struct parser *parser = context;
	typeof(parser->definitions->allocators) *allocators = &parser->definitions->allocators;
	size_t length = strlen(value);
	bool quoted = length >= 2 && strchr("\"'", value[0]) && value[length - 1] == value[0];
	char bare[MAX_LINE_LENGTH + 1];
	int result = 0;

	snprintf(bare, sizeof(bare), "%.*s", (int)length - 2 * quoted, value + quoted);
	if (!parser->blank.line)
		result = error_explain(parser->err, EINVAL,
				       "'%s' comes before any section, such as [pool]", key);
	else if (parser->section_pending)
		result = start_section(parser, section);
	if (result || set_key(parser, &allocators->items[allocators->count - 1], key, bare))
		parser->failed_line = parser->line;
	return !parser->failed_line;
}

static int finish_section(struct parser *parser, struct allocator *allocator)
{
	if (!allocator->functions.count)
		return error_explain(parser->err, EINVAL, "[%s] has no alloc, realloc or free line",
				     allocator->name);
	return allocator->heap ? 0 : set_heap(parser, allocator, allocator->name);
}

static void parse(struct parser *parser)
{
	typeof(parser->definitions->allocators) *allocators = &parser->definitions->allocators;
	size_t first = allocators->count;
	int bad_line = ini_parse_stream(next_line, parser, take_key, parser);

	if (bad_line > 0 &&
	    (!parser->failed_line || (unsigned int)bad_line < parser->failed_line)) {
		error_explain(parser->err, EINVAL, "expected '[section]' or 'key = value'");
		parser->failed_line = bad_line;
	}
	for (size_t i = first; !parser->failed_line && i < allocators->count; i++) {
		if (finish_section(parser, &allocators->items[i]))
			parser->failed_line = allocators->items[i].line;
	}
	if (!parser->failed_line && allocators->count == first) {
		error_explain(parser->err, EINVAL, "the file defines no allocator");
		error_remedy(parser->err, "see memprobe-probes(5) for an example");
		parser->failed_line = MAX(parser->line, 1);
	}
	while (parser->failed_line && allocators->count > first)
		allocator_fini(&allocators->items[--allocators->count]);
}

/* A copy with spaces for what editors and web pages leave in a text unseen. */
static char *without_marks(const char *text)
{
	static const char *const marks[] = { BYTE_ORDER_MARK, NO_BREAK_SPACE };
	char *copy = strdup(text);

	for (char *at = copy; at && *at; at++) {
		for (size_t i = 0; i < ARRAY_SIZE(marks); i++) {
			if (text_starts_with(at, marks[i]))
				memset(at, ' ', strlen(marks[i]));
		}
	}
	return copy;
}

int definitions_parse(struct definitions *definitions, const char *source, const char *text,
		      bool built_in, struct error *err)
{
	CLEANUP(free) char *plain = without_marks(text);
	struct parser parser = {
		.definitions = definitions,
		.blank = { .source = interner_keep(&definitions->strings, source, strlen(source)),
			   .built_in = built_in },
		.rest = plain,
		.err = err,
	};

	if (!plain || !parser.blank.source)
		return error_no_memory(err);
	parse(&parser);
	if (!parser.failed_line)
		return 0;

	struct error cause = *err;

	error_explain(err, cause.code, "%s:%u: %s", source, parser.failed_line, cause.message);
	return error_remedy(err, "%s", cause.remedy);
}

// SPDX-License-Identifier: GPL-2.0-only
#include "probe/qt_events.h"

#include <ctype.h>
#include <stdarg.h>

#include "elf/parameters.h"
#include "probe/arguments.h"
#include "probe/placement.h"
#include "util/text.h"

enum {
	EVENT_NAME_SIZE = 64,
	FIELDS_SIZE = 256,
};

static const char *const field_names[ROLES] = {
	[ROLE_ALIGN] = "align",
	[ROLE_PTR] = "released_id",
	[ROLE_COUNT] = "requested_blocks",
	[ROLE_SIZE] = "requested_amount",
};

struct job {
	struct uprobes *uprobes;
	struct binary *binary;
	const struct qt_request *request;
	struct error *err;
};

PRINTF_LIKE(2) static void note(const struct job *job, const char *format, ...)
{
	char text[1024], line[8192];
	va_list args;

	if (!job->request->note)
		return;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	snprintf(line, sizeof(line), "%s: %s", job->binary->path, text);
	job->request->note(job->request->context, line);
}

static void append_field(char fields[FIELDS_SIZE], const char *name, const char *fetch,
			 bool pointer, unsigned int size)
{
	size_t used = strlen(fields);

	snprintf(fields + used, FIELDS_SIZE - used, "%s%s=%s:%c%u", used ? " " : "", name, fetch,
		 pointer ? 'x' : 'u', size * 8);
}

static int add_probe(const struct job *job, const struct match *match, const char *suffix,
		     struct uprobe uprobe)
{
	char event[EVENT_NAME_SIZE];

	snprintf(event, sizeof(event), QT_EVENT_PREFIX "%s_%s%s", job->binary->arch->name,
		 match->definition->symbol, suffix);
	uprobe.group = QT_GROUP;
	uprobe.event = event;
	uprobe.path = job->binary->path;
	return uprobes_add(job->uprobes, &uprobe) ? error_no_memory(job->err) : 0;
}

/* The block is not the function's result, so the "return" event sits where the block is stored. */
static int add_stores(const struct job *job, const struct match *match, struct place pointer)
{
	CLEANUP(flow_sites_fini) struct flow_sites stores = { 0 };
	const struct arch *arch = job->binary->arch;

	if (flow_find_stores(&job->binary->listing.reader, match->symbol.address, pointer, &stores))
		return error_no_memory(job->err);
	if (stores.incomplete[0]) {
		note(job, "%s gets no event for its result: %s", match->definition->symbol,
		     stores.incomplete);
		return 0;
	}
	vector_for_each(site, &stores.sites) {
		char fields[FIELDS_SIZE] = "";
		struct uprobe uprobe = { .arguments = fields };

		append_field(fields, "obtained_id", place_fetch(arch, site->value).text, true,
			     arch->word_size);
		if (elf_file_code_offset(job->binary->file, site->address, &uprobe.offset) &&
		    add_probe(job, match, "_ret", uprobe))
			return -job->err->code;
	}
	return 0;
}

static int locate_arguments(const struct job *job, const struct match *match,
			    struct arguments *arguments)
{
	struct error cause;

	if (!arguments_locate(job->binary, match,
			      job->request->symbolic ? ARGUMENTS_BY_DWARF : ARGUMENTS_BY_ABI,
			      arguments, &cause))
		return 0;
	error_explain(job->err, cause.code, "cannot find the arguments of %s in %s: %s",
		      match->definition->symbol, job->binary->path, cause.message);
	return error_remedy(
		job->err,
		"install the library's debug information (on Debian, libc6-dbg), or use --args register");
}

/* Entries stay on the first instruction, where every tool expects them. */
static int add_function(const struct job *job, const struct match *match, uint64_t offset)
{
	const struct arch *arch = job->binary->arch;
	enum call_kind call = match->definition->call;
	char fields[FIELDS_SIZE] = "", result[FIELDS_SIZE] = "";
	struct arguments arguments;

	if (locate_arguments(job, match, &arguments))
		return -job->err->code;
	for (enum role role = 0; role < ROLES; role++) {
		if (!field_names[role] || !match->definition->arguments[role].present)
			continue;
		append_field(fields, field_names[role],
			     place_fetch(arch, arguments.places[role]).text, role == ROLE_PTR,
			     arch->word_size);
		if (job->request->details && arguments.names[role])
			note(job, "%s: %s is the parameter '%s'", match->definition->symbol,
			     field_names[role], arguments.names[role]);
	}
	if (add_probe(job, match, "", (struct uprobe){ .offset = offset, .arguments = fields }))
		return -job->err->code;
	if (call == CALL_RELEASE)
		return 0;
	if (match->definition->arguments[ROLE_OUT].present)
		return add_stores(job, match, arguments.places[ROLE_OUT]);
	append_field(result, call == CALL_RESIZE ? "moved_id" : "obtained_id", "$retval", true,
		     arch->word_size);
	return add_probe(
		job, match, "_ret",
		(struct uprobe){ .offset = offset, .is_return = true, .arguments = result });
}

static bool is_part_of(const struct symbol *part, const struct match *match,
		       const struct symbols *symbols)
{
	const char *dot = memchr(part->name, '.', part->name_length);

	if (!dot || part->address == match->symbol.address)
		return false;
	vector_for_each(alias, &symbols->list) {
		if (alias->address == match->symbol.address &&
		    alias->name_length == dot - part->name &&
		    memcmp(alias->name, part->name, alias->name_length) == 0)
			return true;
	}
	return false;
}

/* `perf probe` gives each of these a probe of its own, which counts calls twice. */
static void note_copies(const struct job *job, const struct match *match)
{
	const char *name = match->definition->symbol;
	struct inlined_copies copies = inlined_copies_of(job->binary, match->symbol.address);

	if (copies.count)
		note(job,
		     "dropped %zu inlined %s of %s, the first in %s: not a call of the function",
		     copies.count, copies.count == 1 ? "copy" : "copies", name,
		     copies.first_caller);
	vector_for_each(symbol, &job->binary->symbols.list) {
		if (is_part_of(symbol, match, &job->binary->symbols))
			note(job, "dropped %s: a cold or split part of %s, not its entry",
			     symbol->name, name);
	}
	if (listing_has_link(&job->binary->listing, name))
		note(job, "dropped the PLT stub or GOT slot of %s: it only leads to the function",
		     name);
}

/* The default version, or for want of one the first that the file keeps for old programs. */
static const struct match *choose_version(const struct matches *matches,
					  const struct function_definition *function)
{
	const struct match *chosen = NULL;

	vector_for_each(match, &matches->list) {
		if (match->definition == function &&
		    (!chosen || (chosen->symbol.old_version && !match->symbol.old_version)))
			chosen = match;
	}
	return chosen;
}

static const struct match *earlier_alias(const struct matches *matches, const struct match *match)
{
	for (const struct match *other = matches->list.items; other < match; other++) {
		if (other->symbol.address == match->symbol.address &&
		    other == choose_version(matches, other->definition))
			return other;
	}
	return NULL;
}

static void note_details(const struct job *job, const struct matches *matches,
			 const struct function_definition *function)
{
	const struct match *match = choose_version(matches, function);
	const struct match *alias = match ? earlier_alias(matches, match) : NULL;

	if (!match)
		note(job, "dropped %s: the library does not define it", function->symbol);
	else if (alias)
		note(job, "dropped %s: an alias of %s", function->symbol,
		     alias->definition->symbol);
	else
		note_copies(job, match);
	vector_for_each(other, &matches->list) {
		if (other->definition == function && other != match)
			note(job, "dropped %s at %#jx: not the symbol's default version",
			     function->symbol, (uintmax_t)other->symbol.address);
	}
}

/* Returns 1 if the function gets probes. */
static int consider(const struct job *job, const struct matches *matches,
		    const struct function_definition *function)
{
	const struct match *match = choose_version(matches, function);
	struct error refusal;
	uint64_t offset;

	if (job->request->details)
		note_details(job, matches, function);
	if (!match || earlier_alias(matches, match))
		return 0;
	if (match->symbol.thumb && job->request->for_kernel) {
		note(job, "dropped %s: Linux cannot probe Thumb code", function->symbol);
		return 0;
	}
	if (match->symbol.thumb)
		note(job, "%s is Thumb code, which a probe would corrupt: do not register it",
		     function->symbol);
	if (placement_entry_offset(job->binary, &match->symbol, &offset, &refusal)) {
		note(job, "dropped %s: %s", function->symbol, refusal.message);
		return 0;
	}
	return add_function(job, match, offset) ?: 1;
}

static int add_allocator(const struct job *job, const struct allocator *allocator)
{
	CLEANUP(matches_fini) struct matches matches = { 0 };
	int added = 0;

	/* After matching, so that a debug file's symbols change the notes and nothing else. */
	if (matches_add(&matches, allocator, &job->binary->symbols) ||
	    (job->request->details && binary_restore_symbols(job->binary)))
		return error_no_memory(job->err);
	vector_for_each(function, &allocator->functions) {
		int result = consider(job, &matches, function);

		if (result < 0)
			return result;
		added += result;
	}
	return added;
}

int qt_events_plan(struct uprobes *uprobes, const struct libc *libc,
		   const struct qt_request *request, struct error *err)
{
	struct debug_search search = { .roots = { request->root } };
	CLEANUP(binary_close) struct binary *binary = NULL;
	int result = binary_open(libc->fd, libc->path, &search, &binary);

	if (result)
		return error_set(err, result, "cannot read '%s'", libc->path);
	vector_for_each(allocator, &request->definitions->allocators) {
		if (allocator->installed)
			return add_allocator(&(struct job){ uprobes, binary, request, err },
					     allocator);
	}
	return 0;
}

/* `perf probe` numbers its duplicates, and of late marks its return probes. */
static void cut_suffixes(char *name)
{
	for (;;) {
		char *end = strchr(name, '\0'), *digits = end;

		while (digits > name && isdigit((unsigned char)digits[-1]))
			digits--;
		if (text_ends_with(name, "__return"))
			*(end - strlen("__return")) = '\0';
		else if (text_ends_with(name, "_ret"))
			*(end - strlen("_ret")) = '\0';
		else if (digits > name && digits < end && digits[-1] == '_')
			digits[-1] = '\0';
		else
			return;
	}
}

/* The script takes the machine's name from a folder's, so any one word may be one. */
static bool split_name(const char *text, const char *function, struct qt_event_name *name)
{
	size_t length = strlen(text) - strlen(function) - 1;

	if (!text_ends_with(text, function) || length >= sizeof(name->machine) ||
	    text[length] != '_')
		return false;
	snprintf(name->machine, sizeof(name->machine), "%.*s", (int)length, text);
	name->function = function;
	return !strchr(name->machine, '_') || strcmp(name->machine, arch_x86_64.name) == 0;
}

bool qt_event_recognise(const struct definitions *definitions, const struct uprobe *uprobe,
			struct qt_event_name *name)
{
	struct qt_event_name unused;
	char text[EVENT_NAME_SIZE];

	if (strcmp(uprobe->group, QT_GROUP) != 0 ||
	    !text_starts_with(uprobe->event, QT_EVENT_PREFIX))
		return false;
	snprintf(text, sizeof(text), "%s", uprobe->event + strlen(QT_EVENT_PREFIX));
	cut_suffixes(text);
	vector_for_each(allocator, &definitions->allocators) {
		vector_for_each(function, &allocator->functions) {
			if (allocator->installed &&
			    split_name(text, function->symbol, name ?: &unused))
				return true;
		}
	}
	return false;
}

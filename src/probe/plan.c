// SPDX-License-Identifier: GPL-2.0-only
#include "probe/plan.h"

#include <fcntl.h>
#include <stdarg.h>

#include "elf/parameters.h"
#include "probe/detours.h"
#include "probe/placement.h"
#include "stack/function_name.h"
#include "util/macros.h"
#include "util/text.h"

struct plan {
	const struct definitions *definitions;
	struct plan_options options;
	struct placement_rules rules;
	struct detours *detours; /* may be NULL */
	struct interner seen; /* file identities */
	struct interner strings;
	VECTOR(int) descriptors;
	VECTOR(struct planned_probe) probes;
	VECTOR(struct plan_warning) warnings;
	size_t function_count;
};

/* What compilers call the copies that they specialise for some callers. */
static const char *const clone_suffixes[] = { ".constprop.", ".isra.", ".part.", ".specialized." };

struct plan *plan_new(const struct definitions *definitions, const struct plan_options *options)
{
	struct plan *plan = calloc(1, sizeof(*plan));

	if (plan) {
		plan->definitions = definitions;
		plan->options = *options;
		plan->detours = sightings_detours(options->sightings);
		plan->rules =
			(struct placement_rules){ definitions, options->returns, plan->detours };
	}
	return plan;
}

void plan_free(struct plan *plan)
{
	if (!plan)
		return;
	vector_for_each(fd, &plan->descriptors)
		close(*fd);
	vector_fini(&plan->descriptors);
	vector_fini(&plan->probes);
	vector_fini(&plan->warnings);
	interner_fini(&plan->strings);
	interner_fini(&plan->seen);
	free(plan);
}

PRINTF_LIKE(3) static int warn(struct plan *plan, bool incomplete, const char *format, ...)
{
	char text[2048];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);

	struct plan_warning warning = { interner_keep(&plan->strings, text, strlen(text)),
					incomplete };

	return warning.text ? vector_push(&plan->warnings, warning) : -ENOMEM;
}

static bool already_planned(const struct plan *plan, const struct planned_probe *probe)
{
	if (probe->site.role == SITE_ENTRY)
		return false;
	vector_for_each(known, &plan->probes) {
		if (known->fd == probe->fd && known->offset == probe->offset &&
		    known->event == probe->event && known->site.role == probe->site.role)
			return true;
	}
	return false;
}

static bool is_clone_of(const struct symbol *symbol, const struct symbol *original)
{
	if (symbol->name_length <= original->name_length ||
	    memcmp(symbol->name, original->name, original->name_length) != 0)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(clone_suffixes); i++) {
		if (text_starts_with(symbol->name + original->name_length, clone_suffixes[i]))
			return true;
	}
	return false;
}

/* A user's function is often compiled together with its callers, who then need not call it. */
static int warn_of_copies(struct plan *plan, struct binary *binary, const struct match *match,
			  const char *name)
{
	struct inlined_copies copies = inlined_copies_of(binary, match->symbol.address);

	if (copies.count)
		return warn(
			plan, true,
			"%s is inlined into %s in %s, where its calls are not seen; mark it __attribute__((noinline))",
			name, copies.first_caller, binary->path);
	vector_for_each(symbol, &binary->symbols.list) {
		if (is_clone_of(symbol, &match->symbol))
			return warn(
				plan, true,
				"%s has a specialised copy in %s, %s, whose calls are not seen; mark it __attribute__((noipa))",
				name, binary->path, symbol->name);
	}
	return 0;
}

static const char *keep_name(struct plan *plan, const struct symbol *symbol)
{
	struct function_name name;

	function_name_from_symbol(&name, symbol->name);
	return interner_keep(&plan->strings, name.text, strlen(name.text));
}

static int adopt(struct plan *plan, struct placement *placement, const char *name, int fd)
{
	vector_for_each(probe, &placement->probes) {
		probe->fd = fd;
		probe->site.function = name;
		if (!already_planned(plan, probe) && vector_push(&plan->probes, *probe))
			return -ENOMEM;
	}
	plan->function_count++;
	return 0;
}

static int note_detours(struct plan *plan, const struct placement *placement,
			const struct probe_site *origin)
{
	vector_for_each(callee, &placement->detours) {
		if (detours_add(plan->detours, *callee, origin))
			return -ENOMEM;
	}
	return 0;
}

/* Returns 1 if the function was added, 0 if it was refused, or -ENOMEM. */
static int add_function(struct plan *plan, struct binary *binary, const struct match *match, int fd)
{
	CLEANUP(placement_fini) struct placement placement = { 0 };
	const char *name = keep_name(plan, &match->symbol);
	const struct allocator *allocator = match->allocator;
	struct error refusal;
	char origin[512] = "";

	if (!name)
		return -ENOMEM;
	if (placement_choose(&placement, binary, match, &plan->rules, &refusal)) {
		if (refusal.code == ENOMEM)
			return -ENOMEM;
		if (!allocator->built_in)
			snprintf(origin, sizeof(origin), "%s:%u: ", allocator->source,
				 match->definition->line);
		return warn(plan, true, "%s%s in %s is not probed: %s%s%s", origin, name,
			    binary->path, refusal.message, refusal.remedy[0] ? "; " : "",
			    refusal.remedy);
	}
	if (adopt(plan, &placement, name, fd) ||
	    note_detours(plan, &placement, &placement.probes.items[0].site))
		return -ENOMEM;
	if (placement.hook &&
	    warn(plan, false, "calls of %s in %s are missed while the program has set %s", name,
		 binary->path, placement.hook))
		return -ENOMEM;
	return (allocator->built_in ? 0 : warn_of_copies(plan, binary, match, name)) ?: 1;
}

/* Returns the plan's own descriptor for the file. */
static int keep_descriptor(struct plan *plan, int fd)
{
	if (vector_reserve(&plan->descriptors, plan->descriptors.count + 1))
		return -ENOMEM;

	int own = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

	if (own < 0)
		return -errno;
	plan->descriptors.items[plan->descriptors.count++] = own;
	return own;
}

static int add_functions(struct plan *plan, struct binary *binary, const struct matches *matches,
			 int fd)
{
	int own = keep_descriptor(plan, fd), added = 0;

	if (own < 0)
		return own;
	vector_for_each(match, &matches->list) {
		int result = match->alias_of ? 0 : add_function(plan, binary, match, own);

		if (result < 0)
			return result;
		added += result;
	}
	return added;
}

static const struct symbol *find_callee(const struct binary *binary, const struct detour *detour)
{
	vector_for_each(symbol, &binary->symbols.list) {
		if (binary->arch == detour->site.arch && !symbol->old_version &&
		    symbol_is_named(symbol, detour->callee))
			return symbol;
	}
	return NULL;
}

static int follow_detour(struct plan *plan, struct detour *detour, struct detour_library library)
{
	CLEANUP(placement_fini) struct placement placement = { 0 };
	CLEANUP(binary_close) struct binary *binary = NULL;
	struct probe_site origin = detour->site;
	struct error refusal;
	int result = binary_open(library.fd, library.path, &(struct debug_search){ 0 }, &binary);
	const struct symbol *callee = result ? NULL : find_callee(binary, detour);

	if (!callee)
		return result == -ENOMEM ? result : 0;
	result = placement_of_returns(&placement, binary, callee, &origin, &plan->rules, &refusal);
	detour->lost |= result != 0;
	if (result)
		return result == -ENOMEM ? result : 0;
	detour->followed = true;

	const char *name = keep_name(plan, callee);
	int own = name ? keep_descriptor(plan, library.fd) : -ENOMEM;

	if (own < 0)
		return own;
	return adopt(plan, &placement, name, own) ?: note_detours(plan, &placement, &origin);
}

static int follow_detours(struct plan *plan, int fd, const char *path)
{
	struct detour_library library;
	struct detour *detour;
	int result = detours_add_library(plan->detours, fd, path);

	while (!result && (detour = detours_next(plan->detours, &library)))
		result = follow_detour(plan, detour, library);
	return result;
}

/* A shared library exports its malloc. A program need not, nor need anyone export a pool. */
static bool needs_hidden_symbols(const struct plan *plan, const struct binary *binary)
{
	vector_for_each(allocator, &plan->definitions->allocators) {
		if (!allocator->built_in && allocator_accepts_binary(allocator, binary))
			return true;
	}
	return !elf_file_dynamic_string(binary->file, DT_SONAME, 0);
}

static int warn_if_stripped(struct plan *plan, const struct binary *binary)
{
	if (binary->symbols.unstripped || !elf_file_is_static_program(binary->file))
		return 0;
	if (plan->options.symbol_file)
		return warn(
			plan, true,
			"%s is statically linked and stripped, and '%s' does not hold its symbols; give --symbols an unstripped copy of the same build",
			binary->path, plan->options.symbol_file);
	return warn(
		plan, true,
		"%s is statically linked and stripped, so its allocator cannot be found; name an unstripped copy or its debug file with --symbols",
		binary->path);
}

/* The linker exports only those of a program's functions that some library has too. */
static int warn_if_partly_hidden(struct plan *plan, const struct binary *binary,
				 const struct matches *matches)
{
	if (binary->symbols.unstripped || !matches->list.items[0].allocator->built_in ||
	    !elf_file_interpreter(binary->file) ||
	    elf_file_dynamic_string(binary->file, DT_SONAME, 0))
		return 0;
	return warn(
		plan, false,
		"%s is stripped and has an allocator of its own, of which only the exported functions are seen; name an unstripped copy or its debug file with --symbols",
		binary->path);
}

static int add_binary(struct plan *plan, struct binary *binary, int fd)
{
	CLEANUP(matches_fini) struct matches matches = { 0 };

	if ((needs_hidden_symbols(plan, binary) && binary_restore_symbols(binary)) ||
	    (plan->options.sightings && sightings_look_at(plan->options.sightings, binary)) ||
	    matches_find(&matches, plan->definitions, binary))
		return -ENOMEM;
	if (!matches.list.count)
		return warn_if_stripped(plan, binary);
	return warn_if_partly_hidden(plan, binary, &matches)
		       ?: add_functions(plan, binary, &matches, fd);
}

static int add_file(struct plan *plan, int fd, const char *path)
{
	struct debug_search search = { .roots = { plan->options.root },
				       .symbol_file = plan->options.symbol_file };
	CLEANUP(binary_close) struct binary *binary = NULL;
	struct file_id id;
	uint32_t index;
	int result = file_identify(fd, &id);

	if (result || interner_find(&plan->seen, &id, sizeof(id), &index))
		return result;
	result = interner_add(&plan->seen, &id, sizeof(id), &index)
			 ?: binary_open(fd, path, &search, &binary);
	if (result)
		return result == -ENOEXEC ? 0 : result;
	result = add_binary(plan, binary, fd);
	if (result < 0 || !plan->detours)
		return result;
	return follow_detours(plan, fd, path) ?: result;
}

int plan_add_file(struct plan *plan, int fd, const char *path, struct error *err)
{
	int result = add_file(plan, fd, path);

	return result < 0 ? error_set(err, result, "cannot look for allocators in '%s'", path)
			  : result;
}

size_t plan_function_count(const struct plan *plan)
{
	return plan->function_count;
}

const struct plan_warning *plan_warning(const struct plan *plan, size_t index)
{
	return index < plan->warnings.count ? &plan->warnings.items[index] : NULL;
}

const struct planned_probe *plan_probe(const struct plan *plan, size_t index)
{
	return index < plan->probes.count ? &plan->probes.items[index] : NULL;
}

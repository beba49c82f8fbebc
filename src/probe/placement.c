// SPDX-License-Identifier: GPL-2.0-only
/*
 * A uretprobe replaces the return address on the stack. It is cheap, but fatal to a program that
 * throws through the function or moves its stack. Probes on the return instructions cost a single
 * step each and harm nothing, but are right only if every way out has been found.
 */
#include "probe/placement.h"

#include "probe/arguments.h"
#include "util/kernel.h"

/* Among an entry's arguments, after the roles. */
enum {
	RETURN_ADDRESS = ROLES
};

struct job {
	struct placement *placement;
	struct binary *binary;
	const struct match *match;
	const struct placement_rules *rules;
	struct probe_site site;
	struct error *err;
};

/* There a uretprobe returns through a system call, which a seccomp filter may punish. */
static bool kernel_filters_uretprobes(const struct arch *arch)
{
	return arch == &arch_x86_64 && !kernel_is_before("6.11") && kernel_is_before("6.14");
}

/* Whether a function of that name gets return probes in whichever file defines it. */
static bool returns_are_probed(const struct definitions *definitions, const char *name)
{
	struct symbol symbol = { .name = name, .name_length = strcspn(name, "@") };

	vector_for_each(allocator, &definitions->allocators) {
		vector_for_each(function, &allocator->functions) {
			if (!allocator->unless_calling.list.count &&
			    (function->call == CALL_ALLOCATE || function->call == CALL_RESIZE) &&
			    definition_names(allocator, function, &symbol))
				return true;
		}
	}
	return false;
}

static int find_returns(const struct job *job, uint64_t function, struct flow_sites *returns)
{
	if (flow_find_returns(&job->binary->listing.reader, function, returns))
		return -ENOMEM;
	vector_for_each(call, &returns->tail_calls) {
		if (call->hook)
			job->placement->hook = call->name;
		if (returns->incomplete[0] || call->followed ||
		    returns_are_probed(job->rules->definitions, call->name))
			continue;
		if (!job->rules->detours)
			snprintf(returns->incomplete, sizeof(returns->incomplete),
				 "it ends by jumping to %s in another file", call->name);
		else if (vector_push(&job->placement->detours, call->name))
			return -ENOMEM;
	}
	return 0;
}

/* Fills `returns`, unless the answer is a uretprobe. */
static int choose_method(const struct job *job, struct flow_sites *returns, bool *uretprobe)
{
	enum return_method method = job->rules->method;
	enum return_advice advice = job->match->returns;

	if (method == RETURNS_URETPROBE)
		*uretprobe = advice != ADVICE_SITES;
	else
		*uretprobe = method == RETURNS_AUTO && advice == ADVICE_URETPROBE &&
			     !kernel_filters_uretprobes(job->binary->arch);
	if (*uretprobe)
		return 0;
	if (find_returns(job, job->match->symbol.address, returns))
		return error_no_memory(job->err);
	if (!returns->incomplete[0])
		return 0;
	*uretprobe = method == RETURNS_URETPROBE;
	if (*uretprobe)
		return 0;
	error_explain(job->err, ENOTSUP, "its returns cannot all be found (%s), and %s",
		      returns->incomplete,
		      method == RETURNS_SITES ? "--returns sites forbids a uretprobe"
					      : "a uretprobe is not known to be safe");
	return error_remedy(
		job->err,
		"--returns uretprobe probes it, but kills a program that throws through it or moves its stack");
}

static struct sized_place word(const struct job *job, struct place place)
{
	return (struct sized_place){ place, job->binary->arch->word_size };
}

static struct sized_place constant(const struct job *job, int64_t value)
{
	return word(job, (struct place){ .kind = PLACE_CONSTANT, .offset = value });
}

static struct planned_probe *add_probe(const struct job *job, enum probe_event_kind event,
				       enum site_role role, uint64_t address)
{
	struct planned_probe probe = { .event = event,
				       .site = job->site,
				       .value = constant(job, 0),
				       .count = constant(job, 1),
				       .ptr = constant(job, 0) };
	typeof(job->placement->probes) *probes = &job->placement->probes;

	probe.site.role = role;
	if (!elf_file_code_offset(job->binary->file, address, &probe.offset))
		error_explain(job->err, ENOEXEC, "it leads outside the file's code");
	else if (vector_push(probes, probe))
		error_no_memory(job->err);
	else
		return &probes->items[probes->count - 1];
	return NULL;
}

static int add_sites(const struct job *job, enum site_role role, const struct flow_sites *found)
{
	vector_for_each(site, &found->sites) {
		struct planned_probe *probe =
			add_probe(job, PROBE_EVENT_LIGHT, role, site->address);

		if (!probe)
			return -job->err->code;
		probe->value = word(job, site->value);
	}
	return 0;
}

static int add_stores(const struct job *job, struct place pointer)
{
	CLEANUP(flow_sites_fini) struct flow_sites stores = { 0 };

	if (flow_find_stores(&job->binary->listing.reader, job->match->symbol.address, pointer,
			     &stores))
		return error_no_memory(job->err);
	/* Too few are no reason to refuse: the recorder reports a success without a store. */
	return add_sites(job, SITE_STORE, &stores);
}

static int find_entry(const struct job *job, const struct arguments *arguments, bool uretprobe,
		      struct entry_site *entry)
{
	const struct arch *arch = job->binary->arch;
	bool releases = job->site.call == CALL_RELEASE;
	bool wants_caller = releases && job->match->own_code.end;
	struct entry_request request = { .skip_null = releases,
					 .pointer = ROLE_PTR,
					 .keep_frame = uretprobe };

	/* vfork takes its own return address off the stack: it stays as it is. */
	*entry = (struct entry_site){ .address = job->match->symbol.address };
	if (job->site.call == CALL_SHARE)
		return 0;
	request.arguments[ROLE_PTR] = arguments->places[ROLE_PTR];
	if (!releases) {
		request.arguments[ROLE_SIZE] = arguments->places[ROLE_SIZE];
		request.arguments[ROLE_COUNT] = arguments->places[ROLE_COUNT];
	}
	if (wants_caller && !arch->return_address_size)
		request.arguments[RETURN_ADDRESS] =
			(struct place){ PLACE_REGISTER, arch->dwarf_link, 0 };
	if (flow_find_entry(&job->binary->listing.reader, entry->address, &request, entry))
		return error_no_memory(job->err);
	if (wants_caller && arch->return_address_size)
		entry->arguments[RETURN_ADDRESS] =
			(struct place){ PLACE_MEMORY, arch->dwarf_sp, entry->sp_adjustment };
	return 0;
}

static void fetch_role(struct sized_place *fetched, const struct entry_site *entry,
		       const struct arguments *arguments, enum role role)
{
	if (entry->arguments[role].kind != PLACE_NONE)
		*fetched = (struct sized_place){ entry->arguments[role], arguments->sizes[role] };
}

static int add_entry(const struct job *job, const struct arguments *arguments, bool allocates,
		     bool uretprobe)
{
	const struct arch *arch = job->binary->arch;
	struct planned_probe *probe;
	struct entry_site entry;

	if (find_entry(job, arguments, uretprobe, &entry))
		return -job->err->code;
	probe = add_probe(job, allocates ? PROBE_EVENT_ENTER : PROBE_EVENT_LIGHT, SITE_ENTRY,
			  entry.address);
	if (!probe)
		return -job->err->code;
	probe->site.sp_adjustment = entry.sp_adjustment;
	fetch_role(&probe->value, &entry, arguments, ROLE_SIZE);
	fetch_role(&probe->count, &entry, arguments, ROLE_COUNT);
	fetch_role(&probe->ptr, &entry, arguments, ROLE_PTR);
	if (place_fetch(arch, entry.arguments[RETURN_ADDRESS]).text[0]) {
		probe->count = word(job, entry.arguments[RETURN_ADDRESS]);
		probe->site.own_code_start = job->match->own_code.start - entry.address;
		probe->site.own_code_end = job->match->own_code.end - entry.address;
	}
	if (!uretprobe)
		return 0;

	/* At the same address, the two share one trap. */
	probe = add_probe(job, PROBE_EVENT_LEAVE, SITE_RETURN, entry.address);
	if (!probe)
		return -job->err->code;
	probe->site.sp_adjustment = -arch->return_address_size;
	probe->value = word(job, place_of_result(arch));
	return 0;
}

int placement_entry_offset(const struct binary *binary, const struct symbol *symbol,
			   uint64_t *offset, struct error *err)
{
	if (symbol->indirect)
		return error_explain(err, ENOTSUP,
				     "it is an IFUNC, whose code is chosen at run time");
	if (!elf_file_code_offset(binary->file, symbol->address, offset))
		return error_explain(err, ENOEXEC, "its address lies outside the file's code");
	return 0;
}

int placement_choose(struct placement *placement, struct binary *binary, const struct match *match,
		     const struct placement_rules *rules, struct error *err)
{
	enum call_kind call = match->definition->call;
	bool allocates = call == CALL_ALLOCATE || call == CALL_RESIZE, uretprobe = false;
	CLEANUP(flow_sites_fini) struct flow_sites returns = { 0 };
	struct arguments arguments;
	struct job job = {
		.placement = placement,
		.binary = binary,
		.match = match,
		.rules = rules,
		.site = { .call = call,
			  .result_is_stored = match->definition->arguments[ROLE_OUT].present,
			  .always_returns = match->returns == ADVICE_URETPROBE,
			  .arch = binary->arch,
			  .heap = match->allocator->heap },
		.err = err,
	};

	if (match->symbol.thumb)
		return error_explain(err, ENOTSUP, "Linux cannot probe Thumb code");
	if (placement_entry_offset(binary, &match->symbol, &job.site.function_offset, err) ||
	    arguments_locate(binary, match,
			     match->allocator->built_in ? ARGUMENTS_BY_ABI
							: ARGUMENTS_BY_DWARF_IF_ANY,
			     &arguments, err) ||
	    (allocates && choose_method(&job, &returns, &uretprobe)) ||
	    add_entry(&job, &arguments, allocates, uretprobe) ||
	    (!uretprobe && add_sites(&job, SITE_RETURN, &returns)) ||
	    (job.site.result_is_stored && add_stores(&job, arguments.places[ROLE_OUT])))
		return -err->code;
	return 0;
}

int placement_of_returns(struct placement *placement, struct binary *binary,
			 const struct symbol *function, const struct probe_site *origin,
			 const struct placement_rules *rules, struct error *err)
{
	struct job job = {
		.placement = placement,
		.binary = binary,
		.rules = rules,
		.site = { .call = origin->call, .arch = origin->arch, .heap = origin->heap },
		.err = err
	};
	CLEANUP(flow_sites_fini) struct flow_sites returns = { 0 };

	if (placement_entry_offset(binary, function, &job.site.function_offset, err))
		return -err->code;
	if (find_returns(&job, function->address, &returns))
		return error_no_memory(err);
	if (returns.incomplete[0])
		return error_explain(err, ENOTSUP, "%s", returns.incomplete);
	return add_sites(&job, SITE_RETURN, &returns);
}

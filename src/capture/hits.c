// SPDX-License-Identifier: GPL-2.0-only
#include "capture/hits.h"

#include "capture/fitter.h"
#include "capture/trace_format.h"
#include "util/hash.h"

enum field {
	FIELD_SITE,
	FIELD_SP,
	FIELD_VALUE,
	FIELD_COUNT,
	FIELD_POINTER,
	FIELD_PROBE_ADDRESS,
	FIELD_KERNEL_TID,
	FIELDS
};

struct event_reader {
	struct hits *hits;
	struct trace_format *format;
	struct trace_field fields[FIELDS];
};

struct site_state {
	uint16_t heap;
	uint32_t function;
	bool located;
	uint32_t probed_location; /* where the unwinder found the probe */
	uint32_t function_location; /* what stands for it in stacks */
};

struct hits {
	const struct probe_set *set;
	struct tasks *tasks;
	struct event_reader readers[PROBE_EVENT_KINDS];
	struct site_state *sites;
	struct fitter *fitter;
	uint64_t register_mask;
	struct unwound stack;
};

/* The stack starts with the name that the program called, not the library's own for that code. */
static int name_first_frame(struct hits *hits, const struct probe_site *site,
			    struct site_state *state)
{
	struct catalog *catalog = hits->tasks->emitter->catalog;
	struct unwound *stack = &hits->stack;
	uint32_t probed = stack->depth ? stack->locations[0] : UINT32_MAX;

	if (!state->located || state->probed_location != probed) {
		uint32_t module =
			stack->depth ? catalog->locations.items[probed].module : MODULE_NONE;
		struct frame frame = { 0 };

		if (catalog_add_string(catalog, site->function, &frame.function) ||
		    ((!state->located ||
		      catalog->locations.items[state->function_location].module != module) &&
		     catalog_add_location(catalog, module, site->function_offset, &frame, 1,
					  &state->function_location)))
			return -ENOMEM;
		state->located = true;
		state->probed_location = probed;
	}
	stack->locations[0] = state->function_location;
	if (!stack->depth)
		stack->depth = 1;
	return 0;
}

/* glibc frees each thread's cache, and the blocks in it a second time, when the thread ends. */
static bool is_own_release(const struct probe_site *site, const uint64_t *values)
{
	int64_t caller = (values[FIELD_COUNT] & arch_code_address_mask(site->arch)) -
			 values[FIELD_PROBE_ADDRESS];

	return caller >= site->own_code_start && caller < site->own_code_end;
}

static int enter(struct hits *hits, struct thread *thread, const struct sample *sample,
		 const uint64_t *values, struct error *err)
{
	const struct probe_site *site = &hits->set->sites.items[values[FIELD_SITE]];
	struct site_state *state = &hits->sites[values[FIELD_SITE]];
	struct call call = {
		.kind = site->call,
		.heap = state->heap,
		.function = state->function,
		.result_is_stored = site->result_is_stored,
		.always_returns = site->always_returns,
		.sp = values[FIELD_SP],
		.pointer = values[FIELD_POINTER],
	};

	if (site->call == CALL_SHARE) {
		thread->in_vfork = true;
		return 0;
	}
	if (site->call == CALL_RELEASE)
		return is_own_release(site, values)
			       ? 0
			       : pairing_release(hits->tasks->pairing, thread->caller, &call, err);
	if (__builtin_mul_overflow(values[FIELD_VALUE], values[FIELD_COUNT], &call.size))
		call.size = UINT64_MAX;

	int result =
		tasks_unwind(thread, site->arch, hits->register_mask, sample, &hits->stack, err);

	if (result)
		return result;
	if (hits->stack.end == UNWIND_COMPLETE)
		fitter_observe(hits->fitter, sample->tid, values[FIELD_KERNEL_TID],
			       hits->stack.top);
	if (name_first_frame(hits, site, state))
		return error_no_memory(err);
	return pairing_enter(hits->tasks->pairing, thread->caller, &call, &hits->stack, err);
}

static int handle_hit(void *context, struct thread *thread, const struct sample *sample,
		      struct error *err)
{
	const struct event_reader *reader = context;
	struct hits *hits = reader->hits;
	uint64_t values[FIELDS] = { [FIELD_SITE] = UINT64_MAX };

	for (int field = 0; field < FIELDS; field++)
		trace_format_read(reader->format, reader->fields[field], 0, sample->raw,
				  &values[field]);
	if (values[FIELD_SITE] >= hits->set->sites.count)
		return emit_warning(
			hits->tasks->emitter, true, err,
			"the kernel's probes are not the ones that memprobe registered: run 'sudo memprobe install' again");

	const struct probe_site *site = &hits->set->sites.items[values[FIELD_SITE]];

	values[FIELD_SP] += site->sp_adjustment;
	for (int field = 0; site->arch->word_size == 4 && field < FIELDS; field++)
		values[field] = (uint32_t)values[field];

	if (site->role == SITE_ENTRY)
		return enter(hits, thread, sample, values, err);
	if (site->role == SITE_RETURN)
		return pairing_return(hits->tasks->pairing, thread->caller, values[FIELD_SP],
				      values[FIELD_VALUE], err);
	pairing_store(hits->tasks->pairing, thread->caller, values[FIELD_VALUE]);
	return 0;
}

static int tap_event(struct hits *hits, enum probe_event_kind kind, struct taps *taps,
		     struct error *err)
{
	static const char *const names[FIELDS] = { "site", "sp",	 "value",     "count",
						   "ptr",  "__probe_ip", "common_pid" };
	const struct probe_event *event = &hits->set->events[kind];
	struct event_reader *reader = &hits->readers[kind];
	struct tap tap = {
		.attr = { .type = PERF_TYPE_TRACEPOINT,
			  .config = event->id,
			  .sample_type = PERF_SAMPLE_RAW,
			  .exclude_kernel = 1 },
		.ring = RING_SAMPLES,
		.handle = handle_hit,
		.context = reader,
	};
	int result = trace_format_parse(event->format, strlen(event->format), &reader->format, err);

	if (result)
		return result;
	reader->hits = hits;
	for (int field = 0; field < FIELDS; field++)
		reader->fields[field] = trace_format_field(reader->format, names[field]);
	if (kind == PROBE_EVENT_ENTER) {
		tap_sample_stack(&tap.attr);
		hits->register_mask = tap.attr.sample_regs_user;
		hits->fitter = fitter_new(taps, taps_count(taps), hits->tasks);
		if (!hits->fitter)
			return error_no_memory(err);
	}
	return taps_add(taps, &tap, err);
}

int hits_new(const struct probe_set *set, struct tasks *tasks, struct taps *taps,
	     struct hits **created, struct error *err)
{
	struct hits *hits = *created = calloc(1, sizeof(*hits));
	int result = 0;

	if (hits)
		hits->sites = calloc(set->sites.count + 1, sizeof(*hits->sites));
	if (!hits || !hits->sites)
		return error_no_memory(err);
	hits->set = set;
	hits->tasks = tasks;
	for (size_t i = 0; i < set->sites.count; i++) {
		hits->sites[i].function = hash_mix((uintptr_t)&hits->sites[i]);
		result = catalog_add_heap(tasks->emitter->catalog,
					  set->sites.items[i].heap ?: "malloc", false,
					  &hits->sites[i].heap);
		if (result)
			return error_set(err, result, "cannot add the heap '%s'",
					 set->sites.items[i].heap);
	}
	for (int kind = 0; !result && kind < PROBE_EVENT_KINDS; kind++)
		if (set->events[kind].id)
			result = tap_event(hits, kind, taps, err);
	return result;
}

void hits_adjust(struct hits *hits)
{
	if (hits->fitter)
		fitter_adjust(hits->fitter);
}

void hits_free(struct hits *hits)
{
	if (!hits)
		return;
	for (int kind = 0; kind < PROBE_EVENT_KINDS; kind++)
		trace_format_free(hits->readers[kind].format);
	fitter_free(hits->fitter);
	free(hits->sites);
	free(hits);
}

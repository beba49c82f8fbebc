// SPDX-License-Identifier: GPL-2.0-only
/*
 * Copying a whole stack costs several times what the fault itself does. So whole stacks have an
 * allowance, and while faults outrun it each brings just a glimpse: the stack's innermost part.
 * One fault in several is then also sampled whole, as an example. A glimpse stands for the latest
 * whole stack with the same innermost frames and the same stack pointer, which is to say the same
 * depth to the byte. Without one it stays as it is, truncated.
 */
#include "capture/memory/fault_taps.h"

#include <sys/syscall.h>

#include "capture/memory/call_taps.h"
#include "util/clock.h"
#include "util/hash.h"
#include "util/macros.h"

enum {
	GLIMPSE_BYTES = 1024,
	FAULTS_PER_EXAMPLE = 29, /* a prime keeps out of step with a program's loops */
	WHOLE_STACKS_PER_SECOND = 1000,
	MAX_REMEMBERED_STACKS = 1 << 17,
};

#define FAULT_DEBT_NS (NS_PER_SECOND / WHOLE_STACKS_PER_SECOND)
#define MAX_DEBT_NS (2 * NS_PER_SECOND)

enum fault_tap_kind {
	TAP_WHOLE,
	TAP_GLIMPSE,
	TAP_EXAMPLE,
	FAULT_TAP_KINDS
};

struct fault_taps {
	struct tasks *tasks;
	struct taps *taps;
	fault_handler handle;
	void *context;
	struct fault_tap {
		struct fault_taps *owner;
		enum fault_tap_kind kind;
	} kinds[FAULT_TAP_KINDS];
	bool glimpsing;
	uint64_t paid_off_ns; /* when the allowance will have covered the faults so far */
	struct hash_table whole_stacks; /* uint32_t, by the key of their glimpse */
	struct unwound unwound;
};

static int unwind(const struct fault *fault, size_t most_bytes, struct error *err)
{
	struct sample sample = *fault->sample;

	sample.stack.left = MIN(sample.stack.left, most_bytes);
	return tasks_unwind(fault->thread, sample_arch(&sample), arch_sample_mask(arch_host()),
			    &sample, &fault->source->unwound, err);
}

static uint64_t key_of_glimpse(const struct fault *fault)
{
	const struct unwound *glimpse = &fault->source->unwound;
	uint64_t key = hash_mix(
		sample_registers(fault->sample).values[sample_arch(fault->sample)->dwarf_sp]);

	for (size_t i = 0; i < glimpse->depth; i++)
		key = hash_mix(key ^ glimpse->locations[i]);
	return key;
}

static int intern_unwound(struct fault_taps *faults, uint32_t *index, struct error *err)
{
	if (unwound_intern(&faults->unwound, faults->tasks->emitter->catalog, index))
		return error_no_memory(err);
	return 0;
}

static int remember(struct fault_taps *faults, uint64_t key, uint32_t stack, struct error *err)
{
	if (faults->whole_stacks.count >= MAX_REMEMBERED_STACKS)
		hash_table_fini(&faults->whole_stacks);

	uint32_t *slot = hash_table_insert(&faults->whole_stacks, key, NULL);

	if (!slot)
		return error_no_memory(err);
	*slot = stack;
	return 0;
}

int fault_stack(const struct fault *fault, uint32_t *stack, struct error *err)
{
	struct fault_taps *faults = fault->source;
	int result = unwind(fault, GLIMPSE_BYTES, err);

	if (result || faults->unwound.end == UNWIND_COMPLETE)
		return result ?: intern_unwound(faults, stack, err);

	uint64_t key = key_of_glimpse(fault);

	if (!fault->glimpsed) {
		result = unwind(fault, SIZE_MAX, err) ?: intern_unwound(faults, stack, err);
		return result ?: remember(faults, key, *stack, err);
	}

	const uint32_t *whole = hash_table_find(&faults->whole_stacks, key);

	if (!whole)
		return intern_unwound(faults, stack, err);
	*stack = *whole;
	return 0;
}

/* One kind goes on before the other goes off: a fault may be seen twice, but is never missed. */
static void switch_to(struct fault_taps *faults, bool glimpsing)
{
	faults->glimpsing = glimpsing;
	taps_switch(faults->taps, &faults->kinds[glimpsing ? TAP_GLIMPSE : TAP_WHOLE], true);
	taps_switch(faults->taps, &faults->kinds[glimpsing ? TAP_WHOLE : TAP_GLIMPSE], false);
	taps_switch(faults->taps, &faults->kinds[TAP_EXAMPLE], glimpsing);
}

static int pace(struct fault_taps *faults, uint64_t now_ns, struct error *err)
{
	uint64_t debt_ns =
		MIN(MAX(faults->paid_off_ns, now_ns) - now_ns + FAULT_DEBT_NS, MAX_DEBT_NS);

	faults->paid_off_ns = now_ns + debt_ns;
	if (faults->glimpsing && debt_ns < MAX_DEBT_NS / 2)
		switch_to(faults, false);
	if (faults->glimpsing || debt_ns < MAX_DEBT_NS)
		return 0;
	switch_to(faults, true);
	return emit_warning(
		faults->tasks->emitter, false, err,
		"page faults came fast, so to stay cheap some stacks were truncated, or completed from a like one; every page is still counted");
}

static int handle_sample(void *context, struct thread *thread, const struct sample *sample,
			 struct error *err)
{
	const struct fault_tap *tap = context;
	struct fault_taps *faults = tap->owner;
	const struct fault fault = { faults, thread, sample, tap->kind == TAP_GLIMPSE };
	uint32_t stack;

	if (tap->kind == TAP_EXAMPLE)
		return fault_stack(&fault, &stack, err);
	return pace(faults, sample->time_ns, err) ?: faults->handle(faults->context, &fault, err);
}

static bool kernel_accepts(struct perf_event_attr attr)
{
	attr.size = sizeof(attr);
	attr.config = PERF_COUNT_SW_DUMMY;
	attr.disabled = 1;

	CLEANUP(close)
	int fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);

	return fd >= 0;
}

/* A minor fault is reported once it has been handled, so the size of its page is known. */
static int choose_attr(struct emitter *emitter, struct perf_event_attr *attr, struct error *err)
{
	int result = 0;

	*attr = (struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
					  .config = PERF_COUNT_SW_PAGE_FAULTS_MIN,
					  .sample_type = PERF_SAMPLE_ADDR };
	attr->exclude_kernel = !kernel_accepts(*attr);
	if (attr->exclude_kernel)
		result = emit_warning(
			emitter, false, err,
			"without root, pages that a system call such as read touches first are not seen");
	attr->sample_type |= PERF_SAMPLE_DATA_PAGE_SIZE;
	if (!result && !kernel_accepts(*attr)) {
		attr->sample_type &= ~(uint64_t)PERF_SAMPLE_DATA_PAGE_SIZE;
		result = emit_warning(
			emitter, false, err,
			"before Linux 5.11 a huge page is counted as a small one, and shared memory may be missed");
	}
	tap_sample_stack(attr);
	return result;
}

int fault_taps_new(struct tasks *tasks, struct taps *taps, fault_handler handle, void *context,
		   struct fault_taps **created, struct error *err)
{
	struct fault_taps *faults = *created = malloc(sizeof(*faults));
	struct perf_event_attr attr;

	if (!faults)
		return error_no_memory(err);
	*faults = (struct fault_taps){ .tasks = tasks,
				       .taps = taps,
				       .handle = handle,
				       .context = context,
				       .whole_stacks = HASH_TABLE_OF(uint32_t) };

	int result = choose_attr(tasks->emitter, &attr, err);

	for (int kind = 0; !result && kind < FAULT_TAP_KINDS; kind++) {
		struct tap tap = { .attr = attr,
				   .ring = RING_SAMPLES,
				   .handle = handle_sample,
				   .context = &faults->kinds[kind],
				   .switched_off = kind != TAP_WHOLE };

		faults->kinds[kind] = (struct fault_tap){ faults, kind };
		if (kind == TAP_GLIMPSE)
			tap.attr.sample_stack_user = GLIMPSE_BYTES;
		/*
		 * Examples count faults as they begin. On Linux 6.12, events that fire together all
		 * carry the first one's id, so a glimpse would pass for an example.
		 */
		if (kind == TAP_EXAMPLE) {
			tap.attr.config = PERF_COUNT_SW_PAGE_FAULTS;
			tap.attr.sample_period = FAULTS_PER_EXAMPLE;
		}
		result = taps_add(taps, &tap, err);
	}
	return result;
}

void fault_taps_free(struct fault_taps *faults)
{
	if (!faults)
		return;
	hash_table_fini(&faults->whole_stacks);
	free(faults);
}

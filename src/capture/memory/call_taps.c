// SPDX-License-Identifier: GPL-2.0-only
/*
 * The raw_syscalls tracepoints, unlike those named after each call, also fire for 32-bit programs,
 * and two events are quicker to close than a dozen. The kernel filters them by number. A number
 * means one call in one ABI and another in the other, so the sample's ABI has the last word.
 */
#include "capture/memory/call_taps.h"

#include "capture/trace_format.h"
#include "probe/probe_set.h"

enum {
	MAX_ERRNO = 4095,
	/* No break lies lower. This spares most calls of x86-64's recvfrom, which is i386's brk. */
	LOWEST_BREAK = 0x10000,
	FILTER_BYTES = 512,
};

struct tracepoint {
	uint32_t id;
	struct trace_format *format;
	struct trace_field number;
	struct trace_field values;
};

struct call_taps {
	struct call_listener listener;
	struct tracepoint entry;
	struct tracepoint exit;
	struct call_tap {
		const struct call_taps *owner;
		const struct tracepoint *tracepoint;
		unsigned int calls;
		char filter[FILTER_BYTES];
	} entries, plain_returns, returns_with_stack;
};

const struct arch *sample_arch(const struct sample *sample)
{
	const struct arch *compat = arch_compat(arch_host());

	return compat && sample->register_abi == PERF_SAMPLE_REGS_ABI_32 ? compat : arch_host();
}

struct registers sample_registers(const struct sample *sample)
{
	struct registers registers = { 0 };

	registers_from_sample(&registers, sample_arch(sample), arch_sample_mask(arch_host()),
			      sample->registers);
	return registers;
}

static bool identify(const struct call_tap *tap, const struct sample *sample,
		     enum memory_call *kind)
{
	const uint32_t *numbers = arch_memory_calls(sample_arch(sample));
	uint64_t number;

	if (!numbers || !trace_format_read(tap->tracepoint->format, tap->tracepoint->number, 0,
					   sample->raw, &number))
		return false;
	for (*kind = 0; *kind < MEMORY_CALLS; (*kind)++)
		if (numbers[*kind] == number)
			return tap->calls & CALL_BIT(*kind);
	return false;
}

static uint64_t word_mask(const struct sample *sample)
{
	return sample_arch(sample)->word_size == 4 ? UINT32_MAX : UINT64_MAX;
}

static uint64_t read_value(const struct call_tap *tap, const struct sample *sample, size_t index)
{
	uint64_t value = 0;

	trace_format_read(tap->tracepoint->format, tap->tracepoint->values, index, sample->raw,
			  &value);
	return value & word_mask(sample);
}

static int handle_call(void *context, struct thread *thread, const struct sample *sample,
		       struct error *err)
{
	const struct call_tap *tap = context;
	const struct call_listener *listener = &tap->owner->listener;
	struct system_call call = { 0 };

	if (!identify(tap, sample, &call.kind))
		return 0;
	if (tap == &tap->owner->entries) {
		for (size_t i = 0; i < SYSTEM_CALL_ARGUMENTS; i++)
			call.arguments[i] = read_value(tap, sample, i);
		return listener->enter(listener->context, thread, sample, &call, err);
	}
	call.result = read_value(tap, sample, 0);

	uint64_t negated = -call.result & word_mask(sample);

	call.error = negated <= MAX_ERRNO ? negated : 0;
	return listener->leave(listener->context, thread, sample, &call, err);
}

static void add_to_filter(struct call_tap *tap, const uint32_t *numbers)
{
	for (int kind = 0; numbers && kind < MEMORY_CALLS; kind++) {
		size_t used = strlen(tap->filter);
		const char *joint = used ? " || " : "";

		if (!(tap->calls & CALL_BIT(kind)))
			continue;
		if (kind == MEMORY_BRK && tap != &tap->owner->entries)
			snprintf(tap->filter + used, FILTER_BYTES - used,
				 "%s(id == %u && (ret >= %d || ret < -%d))", joint, numbers[kind],
				 LOWEST_BREAK, MAX_ERRNO);
		else
			snprintf(tap->filter + used, FILTER_BYTES - used, "%sid == %u", joint,
				 numbers[kind]);
	}
}

static int add_tap(struct call_taps *calls, struct call_tap *added, unsigned int selected,
		   struct taps *taps, struct error *err)
{
	const struct tracepoint *tracepoint =
		added == &calls->entries ? &calls->entry : &calls->exit;
	struct tap tap = {
		/* One register brings the ABI with it. */
		.attr = { .type = PERF_TYPE_TRACEPOINT,
			  .config = tracepoint->id,
			  .sample_type = PERF_SAMPLE_RAW | PERF_SAMPLE_REGS_USER,
			  .sample_regs_user = REGISTER_BIT(arch_host()->perf_pc_bit) },
		.filter = added->filter,
		.ring = RING_SAMPLES,
		.handle = handle_call,
		.context = added,
	};

	*added = (struct call_tap){ .owner = calls, .tracepoint = tracepoint, .calls = selected };
	add_to_filter(added, arch_memory_calls(arch_host()));
	add_to_filter(added, arch_memory_calls(arch_compat(arch_host())));
	if (added == &calls->returns_with_stack)
		tap_sample_stack(&tap.attr);
	return taps_add(taps, &tap, err);
}

static int look_up(const char *name, const char *values, struct tracepoint *tracepoint,
		   struct error *err)
{
	struct probe_event event = { 0 };
	int result = probe_event_look_up("raw_syscalls", name, &event, err);
	CLEANUP(free) char *text = event.format;

	if (result)
		return error_remedy(err, "the kernel needs CONFIG_FTRACE_SYSCALLS, and tracefs");
	result = trace_format_parse(text, strlen(text), &tracepoint->format, err);
	if (result)
		return result;
	tracepoint->id = event.id;
	tracepoint->number = trace_format_field(tracepoint->format, "id");
	tracepoint->values = trace_format_field(tracepoint->format, values);
	if (!tracepoint->number.size || !tracepoint->values.size)
		return error_explain(err, EBADMSG, "raw_syscalls:%s lacks its usual fields", name);
	return 0;
}

int call_taps_new(const struct call_selection *selection, const struct call_listener *listener,
		  struct taps *taps, struct call_taps **created, struct error *err)
{
	struct call_taps *calls = *created = calloc(1, sizeof(*calls));

	if (!calls)
		return error_no_memory(err);
	if (!arch_memory_calls(arch_host()))
		return error_explain(err, ENOTSUP, "memprobe does not know the system calls of %s",
				     arch_host()->name);
	calls->listener = *listener;

	int result = look_up("sys_enter", "args", &calls->entry, err)
			     ?: look_up("sys_exit", "ret", &calls->exit, err);

	if (!result)
		result = add_tap(calls, &calls->entries, selection->entries, taps, err);
	if (!result)
		result = add_tap(calls, &calls->plain_returns, selection->plain_returns, taps, err);
	if (result)
		return result;
	return add_tap(calls, &calls->returns_with_stack, selection->returns_with_stack, taps, err);
}

void call_taps_free(struct call_taps *calls)
{
	if (!calls)
		return;
	trace_format_free(calls->entry.format);
	trace_format_free(calls->exit.format);
	free(calls);
}

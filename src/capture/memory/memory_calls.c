// SPDX-License-Identifier: GPL-2.0-only
/* Keeps a ledger for each process, and hands its samples to the rules of the mode. */
#include "capture/memory/memory_calls.h"

#include "capture/memory/ledger_survey.h"
#include "capture/memory/memory_rules.h"
#include "probe/probe_set.h"

struct memory_calls {
	const struct memory_rules *rules;
	struct tasks *tasks;
	struct call_taps *call_taps; /* NULL where system calls cannot be watched */
	struct fault_taps *fault_taps;
	struct hash_table ledgers; /* pid → struct ledger * */
	uint16_t heap;
};

int moment_stack(const struct moment *moment, uint32_t *stack, bool *within_malloc)
{
	const struct arch *arch = sample_arch(moment->sample);
	struct unwound unwound;

	*within_malloc = false;
	if (moment->fault)
		return fault_stack(moment->fault, stack, moment->err);

	uint64_t sp = sample_registers(moment->sample).values[arch->dwarf_sp];
	int result = tasks_unwind(moment->thread, arch, arch_sample_mask(arch_host()),
				  moment->sample, &unwound, moment->err);

	if (!result && pairing_place(moment->tasks->pairing, moment->thread->caller, sp, &unwound,
				     stack, within_malloc))
		return error_no_memory(moment->err);
	return result;
}

static struct ledger *find_ledger(const struct memory_calls *calls, uint32_t pid)
{
	struct ledger **ledger = hash_table_find(&calls->ledgers, pid);

	return ledger ? *ledger : NULL;
}

static void drop_ledger(struct memory_calls *calls, uint32_t pid)
{
	ledger_free(find_ledger(calls, pid));
	hash_table_remove(&calls->ledgers, pid);
}

/* Takes the ledger, which is NULL where there was no memory for it. */
static int keep_ledger(struct memory_calls *calls, struct ledger *ledger, struct error *err)
{
	struct ledger **slot =
		ledger ? hash_table_insert(&calls->ledgers, ledger->pid, NULL) : NULL;

	if (!slot) {
		ledger_free(ledger);
		return error_no_memory(err);
	}
	ledger_free(*slot);
	*slot = ledger;
	return 0;
}

static int ledger_of(struct memory_calls *calls, const struct thread *thread, bool with_pages,
		     struct ledger **ledger, struct error *err)
{
	*ledger = find_ledger(calls, thread->caller.pid);
	if (*ledger)
		return 0;
	*ledger = ledger_new(calls->tasks->emitter, thread->caller.pid, calls->heap);
	return keep_ledger(calls, *ledger, err)
		       ?: ledger_survey(*ledger, thread->caller.tid, with_pages, err);
}

static int enter_call(void *context, struct thread *thread, const struct sample *sample,
		      const struct system_call *call, struct error *err)
{
	struct ledger *ledger;

	return ledger_of(context, thread, false, &ledger, err)
		       ?: ledger_enter(ledger, sample->tid, call, err);
}

static int finish_call(const struct memory_calls *calls, const struct moment *moment,
		       struct open_call *open)
{
	const struct system_call *call = &open->call;
	int result = calls->rules->finish_call(moment, open);

	if (result || call->error)
		return result;
	if (call->kind == MEMORY_BRK)
		moment->ledger->program_break = call->result;
	/* Of all the ways to map, this alone makes no record. */
	if (call->kind == MEMORY_MREMAP)
		return ledger_map(moment->ledger, span_of_pages(call->result, call->arguments[2]),
				  open->on_file, moment->err);
	return 0;
}

static int leave_call(void *context, struct thread *thread, const struct sample *sample,
		      const struct system_call *call, struct error *err)
{
	struct memory_calls *calls = context;
	struct moment moment = { NULL, calls->tasks, thread, sample, err, NULL };
	int result = ledger_of(calls, thread, false, &moment.ledger, err);

	if (result)
		return result;

	struct open_call open = ledger_leave(moment.ledger, sample->tid);

	/* The entry is missing if it came before the recording. */
	if (open.call.kind == call->kind || !(calls->rules->calls.entries & CALL_BIT(call->kind))) {
		open.call.kind = call->kind;
		open.call.result = call->result;
		open.call.error = call->error;
		result = finish_call(calls, &moment, &open);
	}
	vector_fini(&open.given_back);
	return result;
}

static int handle_fault(void *context, const struct fault *fault, struct error *err)
{
	struct memory_calls *calls = context;
	struct moment moment = { NULL, calls->tasks, fault->thread, fault->sample, err, fault };

	return ledger_of(calls, fault->thread, false, &moment.ledger, err)
		       ?: growth_take_fault(&moment, calls->call_taps);
}

static int tap_calls(struct memory_calls *calls, struct taps *taps, struct error *err)
{
	const struct call_listener listener = { enter_call, leave_call, calls };

	if (probe_set_can_register())
		return call_taps_new(&calls->rules->calls, &listener, taps, &calls->call_taps, err);
	if (calls->rules == &growth_rules)
		return emit_warning(
			calls->tasks->emitter, false, err,
			"without root, system calls are not seen: memory that is given back counts until its addresses are used again, and MAP_POPULATE and mlock are missed; record with sudo to see them");
	error_explain(err, EACCES, "--mmap watches system calls, which only root may do");
	return error_remedy(err, "run with sudo; the program still runs as you");
}

/* Executable mappings are reported already. */
static int tap_data_mappings(struct taps *taps, struct error *err)
{
	const struct tap tap = { .attr = { .type = PERF_TYPE_SOFTWARE,
					   .config = PERF_COUNT_SW_DUMMY,
					   .exclude_kernel = 1,
					   .mmap_data = 1 },
				 .ring = RING_SAMPLES };

	return taps_add(taps, &tap, err);
}

int memory_calls_new(enum run_mode mode, struct tasks *tasks, struct taps *taps,
		     struct memory_calls **created, struct error *err)
{
	struct memory_calls *calls = *created = malloc(sizeof(*calls));
	bool growth = mode == MODE_GROWTH;
	struct ledger *ledger;

	if (!calls)
		return error_no_memory(err);
	*calls = (struct memory_calls){ .rules = growth ? &growth_rules : &mapped_heap_rules,
					.tasks = tasks,
					.ledgers = HASH_TABLE_OF(struct ledger *) };

	int result =
		catalog_add_heap(tasks->emitter->catalog, calls->rules->heap, true, &calls->heap);

	if (result)
		return error_set(err, result, "cannot add the heap '%s'", calls->rules->heap);
	result = tap_data_mappings(taps, err) ?: tap_calls(calls, taps, err);
	if (!result && growth)
		result = fault_taps_new(tasks, taps, handle_fault, calls, &calls->fault_taps, err);
	/* Only now, before any sample, can the pages that are there be told from new ones. */
	hash_table_for_each(struct thread, thread, &tasks->threads)
		result = result ?: ledger_of(calls, thread, growth, &ledger, err);
	return result;
}

void memory_calls_free(struct memory_calls *calls)
{
	if (!calls)
		return;
	hash_table_for_each(struct ledger *, ledger, &calls->ledgers)
		ledger_free(*ledger);
	hash_table_fini(&calls->ledgers);
	call_taps_free(calls->call_taps);
	fault_taps_free(calls->fault_taps);
	free(calls);
}

/* The record covers the neighbours that a mapping was merged with, so it says little of release. */
static int take_mapping(struct memory_calls *calls, const struct mapping_record *mapping,
			struct error *err)
{
	struct ledger *ledger = find_ledger(calls, mapping->pid);
	struct span span = span_of_pages(mapping->address, mapping->size);
	bool is_file = !mapping_is_anonymous(mapping->path);

	if (!ledger)
		return 0;

	int result = ledger_map(ledger, span, is_file, err);

	return result || !is_file ? result : ledger_clear(ledger, mapping->tid, span, err);
}

static int take_exec(struct memory_calls *calls, uint32_t pid, struct error *err)
{
	struct ledger *ledger = ledger_new(calls->tasks->emitter, pid, calls->heap);

	if (ledger)
		ledger->in_exec = true;
	return keep_ledger(calls, ledger, err);
}

static int take_fork(struct memory_calls *calls, const struct task_record *fork, struct error *err)
{
	const struct ledger *parent = find_ledger(calls, fork->parent_pid);

	/* A fork may be reported twice. */
	if (!parent || find_ledger(calls, fork->pid) || !tasks_process(calls->tasks, fork->pid))
		return 0;
	return keep_ledger(calls, ledger_fork(parent, fork->pid), err);
}

static void take_exit(struct memory_calls *calls, const struct task_record *exit)
{
	struct ledger *ledger = find_ledger(calls, exit->pid);

	if (!tasks_process(calls->tasks, exit->pid))
		drop_ledger(calls, exit->pid);
	else if (ledger)
		free(ledger_leave(ledger, exit->tid).given_back.items);
}

int memory_calls_take(struct memory_calls *calls, const struct fed_record *fed, struct error *err)
{
	const struct kernel_record *record = &fed->record;
	struct mapping_record mapping;
	struct name_record name;
	struct task_record task;

	if ((record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2) &&
	    mapping_record_parse(record, &mapping))
		return take_mapping(calls, &mapping, err);
	if (record->type == PERF_RECORD_COMM && name_record_parse(record, &name) && name.is_exec &&
	    tasks_process(calls->tasks, name.pid))
		return take_exec(calls, name.pid, err);
	if (record->type == PERF_RECORD_FORK && task_record_parse(record->body, &task))
		return take_fork(calls, &task, err);
	if (record->type == PERF_RECORD_EXIT && task_record_parse(record->body, &task))
		take_exit(calls, &task);
	return 0;
}

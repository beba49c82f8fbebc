// SPDX-License-Identifier: GPL-2.0-only
/*
 * These events have no stack pointer to show that one call lies within another, and a result may
 * never come: it was lost, its event was not recorded, or posix_memalign failed. What does tell is
 * the size. An alias fires with the same arguments, and where a C library's allocator calls itself
 * it passes the size on. So a request for the size that is being served is part of that call, and
 * any other shows that the call is over. Only the outermost call reaches pairing.
 */
#include "import/importer.h"

#include <string.h>

#include "util/hash.h"
#include "util/macros.h"
#include "util/text.h"
#include "util/units.h"

enum {
	MAX_THREADS = 1 << 17,
	CALL_SP = 1, /* the same for all, since pairing sees no nesting */
};

/* A thread's latest allocating call. */
struct open_call {
	bool pending;
	bool silent_on_failure;
	const char *function;
	uint32_t location;
	uint64_t size;
	uint64_t pointer;
	uint64_t block; /* what an inner call obtained, and then what the call itself did */
};

static int take(struct sink *sink, const struct event *event, struct error *err)
{
	struct importer *importer = container_of(sink, struct importer, sink);
	struct event passed = *event;

	if (event->kind == EVENT_ALLOCATION && importer->better_stack)
		passed.block.stack = importer->better_stack;
	if (event->kind == EVENT_THREAD_EXIT)
		hash_table_remove(&importer->calls, event->tid);
	else if (event->kind == EVENT_PROCESS_EXEC)
		hash_table_remove(&importer->calls, event->pid);
	return importer->releases.sink.take(&importer->releases.sink, &passed, err);
}

int importer_new(const struct import_source *source, struct catalog *catalog, struct sink *sink,
		 struct importer **created, struct error *err)
{
	struct importer *importer = *created = calloc(1, sizeof(*importer));

	if (!importer)
		return error_no_memory(err);
	importer->source = source;
	importer->sink.take = take;
	importer->emitter = (struct emitter){ .catalog = catalog, .sink = &importer->sink };
	importer->calls = HASH_TABLE_OF(struct open_call);
	importer->function_locations = HASH_TABLE_OF(uint32_t);
	releases_init(&importer->releases, sink);
	return definitions_new(&importer->definitions, err)
		       ?: tasks_init(&importer->tasks, &importer->emitter,
				     &(struct image_options){ .sysroot = source->sysroot }, err);
}

void importer_free(struct importer *importer)
{
	if (!importer)
		return;
	tasks_fini(&importer->tasks);
	definitions_free(importer->definitions);
	releases_fini(&importer->releases);
	hash_table_fini(&importer->calls);
	hash_table_fini(&importer->function_locations);
	free(importer);
}

void importer_advance(struct importer *importer, uint64_t time_ns)
{
	if (!importer->started)
		importer->emitter.catalog->run.start_ns = time_ns;
	importer->started = true;
	emitter_advance(&importer->emitter, time_ns);
}

int importer_check_limits(const struct importer *importer, struct error *err)
{
	if (importer->tasks.threads.count <= MAX_THREADS &&
	    importer->tasks.processes.count <= MAX_THREADS)
		return 0;
	return error_explain(err, E2BIG, "'%s' has more than %s threads at once, memprobe's limit",
			     importer->source->name, units_count(MAX_THREADS).text);
}

int importer_add_thread(struct importer *importer, uint32_t pid, uint32_t tid, const char *name,
			struct error *err)
{
	struct tasks *tasks = &importer->tasks;

	if (tasks_thread(tasks, tid))
		return 0;

	bool is_new = !tasks_process(tasks, pid);
	int result = tasks_add_process(tasks, pid, name, PROCESS_ATTACHED, err);

	/* Without its main thread, the process would end with this one. */
	if (!result && is_new && !tasks_thread(tasks, pid))
		result = tasks_add_thread(tasks, pid, pid, err);
	result = result ?: tasks_add_thread(tasks, pid, tid, err);
	return result ?: importer_check_limits(importer, err);
}

/* An export calls every allocating function malloc, so the symbol comes before the event's name. */
static const char *name_of_function(const struct catalog *catalog, const struct location *probed,
				    const char *event_function)
{
	static const char *const prefixes[] = { "__GI_", "__libc_", "__" };
	const struct frame *frame =
		&catalog->frames.items[probed->first_frame + probed->frame_count - 1];
	const char *symbol = catalog_string(catalog, frame->function);

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (text_starts_with(symbol, prefixes[i]))
			symbol += strlen(prefixes[i]);
	return *symbol && (!strcmp(event_function, "malloc") || !strcmp(event_function, "realloc"))
		       ? symbol
		       : event_function;
}

/* As in a recording, the stack starts with one frame that has the function's public name. */
static int name_first_frame(struct importer *importer, const char *event_function)
{
	struct catalog *catalog = importer->emitter.catalog;
	struct unwound *stack = &importer->stack;
	uint32_t probed = stack->depth ? stack->locations[0] : UINT32_MAX;
	struct location place = { .module = MODULE_NONE };
	const char *name = event_function;
	struct frame frame = { 0 };
	bool added;

	if (stack->depth) {
		place = catalog->locations.items[probed];
		name = name_of_function(catalog, &place, name);
	} else {
		stack->depth = 1;
		stack->end = UNWIND_TRUNCATED;
	}
	if (catalog_add_string(catalog, name, &frame.function))
		return -ENOMEM;

	uint32_t *location = hash_table_insert(&importer->function_locations,
					       hash_pair(frame.function, probed), &added);

	if (!location || (added && catalog_add_location(catalog, place.module, place.offset, &frame,
							1, location)))
		return -ENOMEM;
	stack->locations[0] = *location;
	return 0;
}

static int finish_call(struct importer *importer, struct caller caller, struct open_call *call,
		       uint64_t block, struct error *err)
{
	call->pending = false;
	call->block = block;
	return pairing_return(importer->tasks.pairing, caller, CALL_SP, block, err);
}

static bool is_settled(const struct open_call *call)
{
	return call->block || call->silent_on_failure;
}

/* Ends a call whose result never came. */
static int give_up(struct importer *importer, struct caller caller, struct open_call *call,
		   struct error *err)
{
	if (!call->pending)
		return 0;
	if (is_settled(call))
		return finish_call(importer, caller, call, call->block, err);
	call->pending = false;
	importer->unpaired_hits++;
	return pairing_end_thread(importer->tasks.pairing, caller.tid, err);
}

static int take_request(struct importer *importer, struct caller caller, struct open_call *open,
			const struct hit *hit, struct error *err)
{
	const struct memory_event *event = hit->event;
	struct call call = {
		.kind = memory_event_has(event, FIELD_RELEASED) ? CALL_RESIZE : CALL_ALLOCATE,
		.function = hit->event_number,
		.nests_by_sp = true,
		.sp = CALL_SP,
		.size = hit->values[FIELD_AMOUNT],
		.pointer = hit->values[FIELD_RELEASED],
	};

	if (memory_event_has(event, FIELD_BLOCKS) &&
	    __builtin_mul_overflow(call.size, hit->values[FIELD_BLOCKS], &call.size))
		call.size = UINT64_MAX;
	if (open->pending && !open->block && call.size == open->size &&
	    (!call.pointer || call.pointer == open->pointer))
		return 0;

	int result = give_up(importer, caller, open, err);

	if (result)
		return result;
	if (name_first_frame(importer, event->function))
		return error_no_memory(err);
	*open = (struct open_call){
		.pending = true,
		.silent_on_failure = strcmp(event->function, "posix_memalign") == 0,
		.function = event->function,
		.location = importer->stack.locations[0],
		.size = call.size,
		.pointer = call.pointer,
	};
	return pairing_enter(importer->tasks.pairing, caller, &call, &importer->stack, err);
}

static int intern_better_stack(struct importer *importer, const struct open_call *call)
{
	struct unwound *callers = &importer->stack;
	struct stack stack = { callers->locations, MIN(callers->depth + 1, STACK_MAX_DEPTH),
			       callers->end != UNWIND_COMPLETE };

	memmove(callers->locations + 1, callers->locations, (stack.depth - 1) * sizeof(uint32_t));
	callers->locations[0] = call->location;
	return catalog_add_stack(importer->emitter.catalog, &stack, &importer->better_stack);
}

static int take_result(struct importer *importer, struct caller caller, struct open_call *open,
		       const struct hit *hit, struct error *err)
{
	uint64_t block = hit->values[FIELD_OBTAINED] ?: hit->values[FIELD_MOVED];

	if (!open->pending) {
		/* An alias repeats the result. */
		importer->unpaired_hits += block && block != open->block;
		open->block = block;
		return 0;
	}
	if (strcmp(hit->event->function, open->function) != 0) {
		open->block = block;
		return 0;
	}
	if (importer->stack.depth && intern_better_stack(importer, open))
		return error_no_memory(err);

	int result = finish_call(importer, caller, open, block, err);

	importer->better_stack = STACK_NONE;
	return result;
}

static int take_release(struct importer *importer, struct caller caller, struct open_call *open,
			const struct hit *hit, struct error *err)
{
	struct call call = { .kind = CALL_RELEASE,
			     .function = hit->event_number,
			     .sp = CALL_SP,
			     .pointer = hit->values[FIELD_RELEASED] };

	if (!call.pointer)
		return 0;
	return (call.pointer == open->pointer ? 0 : give_up(importer, caller, open, err))
		       ?: pairing_release(importer->tasks.pairing, caller, &call, err);
}

int importer_hit(struct importer *importer, uint32_t tid, const struct hit *given,
		 struct error *err)
{
	const struct thread *thread = tasks_thread(&importer->tasks, tid);
	struct open_call *open = hash_table_insert(&importer->calls, tid, NULL);
	struct run *run = &importer->emitter.catalog->run;
	struct hit hit = *given;

	if (!open || (!run->command.count && thread->process->name &&
		      vector_push(&run->command, thread->process->name)))
		return error_no_memory(err);
	for (int field = 0; hit.event->narrow && field < MEMORY_FIELDS; field++)
		hit.values[field] = (uint32_t)hit.values[field];
	importer->hits++;
	if (hit.event->role == MEMORY_REQUEST)
		return take_request(importer, thread->caller, open, &hit, err);
	if (hit.event->role == MEMORY_RESULT)
		return take_result(importer, thread->caller, open, &hit, err);
	return take_release(importer, thread->caller, open, &hit, err);
}

/* A thread may well be ended within a call, so that is no fault of the trace. */
static int settle_last_call(struct importer *importer, struct open_call *call, struct error *err)
{
	const struct thread *thread = tasks_thread(&importer->tasks, hash_table_key(call));

	return thread && is_settled(call) ? give_up(importer, thread->caller, call, err) : 0;
}

int importer_end_thread(struct importer *importer, uint32_t tid, struct error *err)
{
	struct open_call *call = hash_table_find(&importer->calls, tid);

	return (call ? settle_last_call(importer, call, err) : 0)
		       ?: tasks_end_thread(&importer->tasks, tid, err);
}

/* An open call might now be given another's result. */
int importer_lose(struct importer *importer, uint64_t count, struct error *err)
{
	hash_table_for_each(struct open_call, call, &importer->calls) {
		int result = call->pending ? pairing_end_thread(importer->tasks.pairing,
								hash_table_key(call), err)
					   : 0;

		if (result)
			return result;
	}
	hash_table_fini(&importer->calls);
	return emit(&importer->emitter, (struct event){ .kind = EVENT_LOSS, .amount = count }, err);
}

bool importer_awaits_result(const struct importer *importer)
{
	hash_table_for_each(struct open_call, call, &importer->calls)
		if (call->pending && !is_settled(call))
			return true;
	return false;
}

int importer_finish(struct importer *importer, struct error *err)
{
	int result = 0;

	importer->emitter.catalog->run.end_ns = importer->emitter.now_ns;
	hash_table_for_each(struct open_call, call, &importer->calls)
		result = result ?: settle_last_call(importer, call, err);
	if (result || !importer->unpaired_hits)
		return result;
	return emit_warning(
		&importer->emitter, true, err,
		"some calls (%s) have only their entry or only their return in the trace, and are left out",
		units_count(importer->unpaired_hits).text);
}

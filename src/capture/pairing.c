// SPDX-License-Identifier: GPL-2.0-only
/*
 * Each thread has a list of pending calls, and a return ends those entered with its stack pointer:
 * several, after tail calls. A call that the allocator makes to itself is internal and yields no
 * event. An allocation is stamped at its return and a release at its entry, so that a reused
 * address is always released before it is allocated again.
 *
 * A few addresses are in a passing state that later calls must know of. Each process keeps those
 * as notes: see enum note_kind.
 */
#include "capture/pairing.h"

#include <string.h>

#include "capture/nesting.h"
#include "util/hash_table.h"
#include "util/macros.h"

enum {
	MAX_PENDING_CALLS = 256, /* in one thread; beyond it the oldest is given up */
	MAX_NESTED_FRAME_BYTES = 1 << 20, /* any further apart, two calls are on different stacks */
};

struct pending_call {
	struct call call;
	uint32_t stack;
	bool internal;
	bool bypassed; /* the thread has since made a call outside this one */
	bool released_early;
	bool has_stored_block;
	bool stored_it_itself; /* and not by way of another probed call */
	uint64_t stored_block;
	uint64_t inner_block; /* the latest that an internal call obtained for it */
	uint64_t inner_size;
};

enum note_kind {
	/* A realloc is at work on it. If another thread obtains it, the realloc has released it. */
	NOTE_RESIZING,
	/* The thread's latest call released it, and may hand it on: operator delete to free. */
	NOTE_JUST_RELEASED,
	/* An internal call obtained it, so its release is no event either. */
	NOTE_INTERNAL,
};

struct note {
	enum note_kind kind;
	uint32_t tid;
	uint32_t function;
};

struct thread_calls {
	struct caller caller;
	VECTOR(struct pending_call) pending;
	uint64_t last_release_key;
};

struct pairing {
	struct emitter *emitter;
	struct hash_table threads; /* tid → struct thread_calls */
	struct hash_table notes; /* pid → a table of struct note by note_key() */
};

/* One thread's call, with what handling it needs. */
struct scene {
	struct pairing *pairing;
	struct thread_calls *thread;
	struct hash_table *notes;
	struct error *err;
};

struct pairing *pairing_new(struct emitter *emitter)
{
	struct pairing *pairing = malloc(sizeof(*pairing));

	if (pairing)
		*pairing = (struct pairing){ emitter, HASH_TABLE_OF(struct thread_calls),
					     HASH_TABLE_OF(struct hash_table) };
	return pairing;
}

void pairing_free(struct pairing *pairing)
{
	if (!pairing)
		return;
	hash_table_for_each(struct thread_calls, thread, &pairing->threads)
		vector_fini(&thread->pending);
	hash_table_for_each(struct hash_table, notes, &pairing->notes)
		hash_table_fini(notes);
	hash_table_fini(&pairing->threads);
	hash_table_fini(&pairing->notes);
	free(pairing);
}

static int scene_init(struct scene *scene, struct pairing *pairing, struct caller caller,
		      struct error *err)
{
	bool added;

	*scene = (struct scene){
		.pairing = pairing,
		.thread = hash_table_insert(&pairing->threads, caller.tid, NULL),
		.notes = hash_table_insert(&pairing->notes, caller.pid, &added),
		.err = err,
	};
	if (scene->notes && added)
		*scene->notes = HASH_TABLE_OF(struct note);
	if (!scene->thread || !scene->notes)
		return error_no_memory(err);
	scene->thread->caller = caller;
	return 0;
}

static uint64_t note_key(uint16_t heap, uint64_t address)
{
	return address ^ ((uint64_t)heap << 56);
}

static int add_note(struct scene *scene, const struct call *call, uint64_t address,
		    enum note_kind kind)
{
	struct note *note = hash_table_insert(scene->notes, note_key(call->heap, address), NULL);

	if (!note)
		return error_no_memory(scene->err);
	*note = (struct note){ kind, scene->thread->caller.tid, call->function };
	return 0;
}

static void remove_own_note(struct scene *scene, uint64_t key, enum note_kind kind)
{
	struct note *note = hash_table_find(scene->notes, key);

	if (note && note->kind == kind && note->tid == scene->thread->caller.tid)
		hash_table_remove_found(scene->notes, note);
}

static void forget_last_release(struct scene *scene)
{
	if (scene->thread->last_release_key)
		remove_own_note(scene, scene->thread->last_release_key, NOTE_JUST_RELEASED);
	scene->thread->last_release_key = 0;
}

static int emit_block(struct scene *scene, struct caller caller, enum event_kind kind,
		      const struct pending_call *pending, uint64_t address, uint16_t flags)
{
	struct event event = {
		.kind = kind,
		.pid = caller.pid,
		.tid = caller.tid,
		.block = { .address = address, .heap = pending->call.heap, .flags = flags },
	};

	if (kind == EVENT_ALLOCATION) {
		event.block.size = pending->call.size;
		event.block.stack = pending->stack;
	}
	return emit(scene->pairing->emitter, event, scene->err);
}

static struct pending_call take_pending(struct scene *scene, size_t index)
{
	struct thread_calls *thread = scene->thread;
	struct pending_call pending = thread->pending.items[index];

	thread->pending.count--;
	memmove(&thread->pending.items[index], &thread->pending.items[index + 1],
		(thread->pending.count - index) * sizeof(pending));
	if (pending.call.pointer && !pending.internal)
		remove_own_note(scene, note_key(pending.call.heap, pending.call.pointer),
				NOTE_RESIZING);
	return pending;
}

/* A call that the thread left without returning, as operator new does by throwing, has failed. */
static int abandon(struct scene *scene, size_t index)
{
	struct pending_call pending = take_pending(scene, index);

	if (pending.internal || !pending.bypassed)
		return 0;
	return emit_block(scene, scene->thread->caller, EVENT_FAILURE, &pending, 0, 0);
}

static bool may_enclose(const struct pending_call *outer, uint64_t sp)
{
	return outer->call.sp >= sp && outer->call.sp - sp < MAX_NESTED_FRAME_BYTES;
}

static enum nesting nesting_in(const struct pairing *pairing, const struct pending_call *outer,
			       const struct call *call, const struct unwound *stack)
{
	const struct catalog *catalog = pairing->emitter->catalog;

	/* Before glibc 2.34, the first call jumps through a hook and back to its own entry. */
	bool may_restart = call->always_returns && call->size == outer->call.size;

	if (!may_enclose(outer, call->sp) ||
	    (outer->call.sp == call->sp && outer->call.function == call->function && !may_restart))
		return NESTING_NONE;
	if (call->nests_by_sp)
		return NESTING_DIRECT;
	return nesting_of(catalog, catalog_stack(catalog, outer->stack), stack);
}

/* Holds a new call against the pending ones, innermost first. */
static int place_call(struct scene *scene, struct pending_call *new_call, struct unwound *stack)
{
	const struct catalog *catalog = scene->pairing->emitter->catalog;

	for (size_t i = scene->thread->pending.count; i-- > 0;) {
		struct pending_call *outer = &scene->thread->pending.items[i];
		enum nesting nesting = nesting_in(scene->pairing, outer, &new_call->call, stack);

		if (nesting == NESTING_NONE) {
			outer->bypassed = true;

			int result = outer->call.sp == new_call->call.sp ? abandon(scene, i) : 0;

			if (result)
				return result;
			continue;
		}
		nesting_complete(catalog_stack(catalog, outer->stack), stack);
		if (nesting == NESTING_DIRECT && outer->call.heap == new_call->call.heap)
			new_call->internal = true;
	}
	return 0;
}

int pairing_enter(struct pairing *pairing, struct caller caller, const struct call *call,
		  struct unwound *stack, struct error *err)
{
	struct pending_call pending = { .call = *call };
	struct scene scene;
	int result =
		scene_init(&scene, pairing, caller, err) ?: place_call(&scene, &pending, stack);

	if (!result && scene.thread->pending.count >= MAX_PENDING_CALLS)
		result = abandon(&scene, 0);
	if (result)
		return result;
	forget_last_release(&scene);
	if (call->kind != CALL_RESIZE)
		pending.call.pointer = 0;
	if (pending.call.pointer && !pending.internal) {
		const struct note *note =
			hash_table_find(scene.notes, note_key(call->heap, call->pointer));

		pending.released_early = note && note->kind == NOTE_INTERNAL;
		result = add_note(&scene, call, call->pointer, NOTE_RESIZING);
	}
	if (unwound_intern(stack, pairing->emitter->catalog, &pending.stack) ||
	    vector_push(&scene.thread->pending, pending))
		return error_no_memory(err);
	return result;
}

static bool is_own_resize(const struct pending_call *pending, const struct call *release)
{
	return pending->call.pointer == release->pointer && pending->call.heap == release->heap &&
	       !pending->bypassed && may_enclose(pending, release->sp);
}

int pairing_release(struct pairing *pairing, struct caller caller, const struct call *call,
		    struct error *err)
{
	uint64_t key = note_key(call->heap, call->pointer);
	struct scene scene;
	int result = scene_init(&scene, pairing, caller, err);

	if (result || !call->pointer)
		return result;
	vector_for_each(pending, &scene.thread->pending) {
		if (is_own_resize(pending, call))
			return 0;
		if (pending->call.sp < call->sp)
			pending->bypassed = true;
	}

	const struct note *note = hash_table_find(scene.notes, key);
	bool silent = note && (note->kind == NOTE_INTERNAL ||
			       (note->kind == NOTE_JUST_RELEASED && note->tid == caller.tid &&
				note->function != call->function));

	forget_last_release(&scene);
	scene.thread->last_release_key = key;
	result = add_note(&scene, call, call->pointer, NOTE_JUST_RELEASED);
	if (result || silent)
		return result;
	return emit_block(&scene, caller, EVENT_RELEASE, &(struct pending_call){ .call = *call },
			  call->pointer, 0);
}

void pairing_store(struct pairing *pairing, struct caller caller, uint64_t block)
{
	struct thread_calls *thread = hash_table_find(&pairing->threads, caller.tid);

	if (!thread)
		return;
	vector_for_each(pending, &thread->pending) {
		pending->has_stored_block = true;
		pending->stored_it_itself =
			pending == &thread->pending.items[thread->pending.count - 1];
		pending->stored_block = block;
	}
}

/* The allocator has handed the address out again, which ends whatever was noted of it. */
static int claim_address(struct scene *scene, uint16_t heap, uint64_t address)
{
	struct note *found = hash_table_find(scene->notes, note_key(heap, address));

	if (!found)
		return 0;

	struct note note = *found;

	hash_table_remove_found(scene->notes, found);

	struct thread_calls *resizer = note.kind == NOTE_RESIZING
					       ? hash_table_find(&scene->pairing->threads, note.tid)
					       : NULL;

	if (!resizer)
		return 0;
	vector_for_each(pending, &resizer->pending) {
		if (pending->internal || pending->released_early ||
		    pending->call.pointer != address || pending->call.heap != heap)
			continue;
		pending->released_early = true;
		return emit_block(scene, resizer->caller, EVENT_RELEASE, pending, address,
				  BLOCK_RESIZED);
	}
	return 0;
}

static int finish_internal(struct scene *scene, const struct pending_call *inner, uint64_t block)
{
	if (!block)
		return 0;
	vector_for_each(outer, &scene->thread->pending) {
		if (outer->call.heap == inner->call.heap) {
			outer->inner_block = block;
			outer->inner_size = inner->call.size;
		}
	}
	if (block == inner->call.pointer)
		return 0;
	return claim_address(scene, inner->call.heap, block)
		       ?: add_note(scene, &inner->call, block, NOTE_INTERNAL);
}

static int finish_outermost(struct scene *scene, const struct pending_call *pending, uint64_t block)
{
	const struct call *call = &pending->call;
	struct caller caller = scene->thread->caller;
	uint16_t flags = call->pointer && block ? BLOCK_RESIZED : 0;
	int result = 0;

	if (!block && call->size)
		return emit_block(scene, caller, EVENT_FAILURE, pending, 0, 0);
	if (call->pointer && !pending->released_early)
		result = emit_block(scene, caller, EVENT_RELEASE, pending, call->pointer, flags);
	if (result || !block)
		return result;
	/* An aligning function may return an address inside the block that it obtained. */
	if (pending->inner_block && block - pending->inner_block <= pending->inner_size)
		remove_own_note(scene, note_key(call->heap, pending->inner_block), NOTE_INTERNAL);
	return claim_address(scene, call->heap, block)
		       ?: emit_block(scene, caller, EVENT_ALLOCATION, pending, block, flags);
}

static int finish(struct scene *scene, size_t index, uint64_t returned)
{
	struct pending_call pending = take_pending(scene, index);
	uint64_t block = returned;

	if (pending.call.result_is_stored) {
		/* A user's function may return nothing, or true for success. */
		bool succeeded = (uint32_t)returned == 0 ||
				 (pending.stored_it_itself && pending.stored_block);

		block = !succeeded		   ? 0
			: pending.has_stored_block ? pending.stored_block
						   : pending.inner_block;
		if (succeeded && !block && pending.call.size)
			return emit_warning(
				scene->pairing->emitter, true, scene->err,
				"a call such as posix_memalign stored its block where no probe saw it; such blocks are missing");
	}
	return pending.internal ? finish_internal(scene, &pending, block)
				: finish_outermost(scene, &pending, block);
}

int pairing_return(struct pairing *pairing, struct caller caller, uint64_t sp, uint64_t returned,
		   struct error *err)
{
	struct scene scene;
	int result = scene_init(&scene, pairing, caller, err);

	for (size_t i = result ? 0 : scene.thread->pending.count; !result && i-- > 0;)
		if (scene.thread->pending.items[i].call.sp == sp)
			result = finish(&scene, i, returned);
	return result;
}

int pairing_place(struct pairing *pairing, struct caller caller, uint64_t sp, struct unwound *stack,
		  uint32_t *stack_index, bool *within_malloc)
{
	const struct catalog *catalog = pairing->emitter->catalog;
	const struct thread_calls *thread = hash_table_find(&pairing->threads, caller.tid);
	const struct call call = { .sp = sp, .function = UINT32_MAX };

	*within_malloc = false;
	for (size_t i = thread ? thread->pending.count : 0; i-- > 0;) {
		const struct pending_call *outer = &thread->pending.items[i];

		if (nesting_in(pairing, outer, &call, stack) == NESTING_NONE)
			continue;
		nesting_complete(catalog_stack(catalog, outer->stack), stack);
		*within_malloc |= outer->call.heap == HEAP_MALLOC;
	}
	return unwound_intern(stack, pairing->emitter->catalog, stack_index);
}

int pairing_end_thread(struct pairing *pairing, uint32_t tid, struct error *err)
{
	const struct thread_calls *thread = hash_table_find(&pairing->threads, tid);
	struct scene scene;

	if (!thread)
		return 0;

	int result = scene_init(&scene, pairing, thread->caller, err);

	while (!result && scene.thread->pending.count)
		result = abandon(&scene, scene.thread->pending.count - 1);
	if (result)
		return result;
	forget_last_release(&scene);
	vector_fini(&scene.thread->pending);
	hash_table_remove_found(&pairing->threads, scene.thread);
	return 0;
}

void pairing_end_process(struct pairing *pairing, uint32_t pid)
{
	struct hash_table *notes = hash_table_find(&pairing->notes, pid);

	if (!notes)
		return;
	hash_table_fini(notes);
	hash_table_remove_found(&pairing->notes, notes);
}

void pairing_forget_calls(struct pairing *pairing)
{
	hash_table_for_each(struct thread_calls, thread, &pairing->threads)
		thread->pending.count = 0;
}

// SPDX-License-Identifier: GPL-2.0-only
/* The replay's rules for blocks: what each allocation and release does to the figures. */
#include "analysis/replay_state.h"

#include "util/macros.h"

/* Inlining these gives allocations and releases each a path without the other kinds' branches. */
#define HOT inline __attribute__((always_inline))

/* How blocks are leaving, for those who visit their pieces. */
struct departure {
	struct replay *replay;
	enum change_kind kind;
	const struct replayed_thread *releaser; /* NULL unless by a releasing call */
	bool resized;
	struct error *err;
};

static struct replayed_process *process_of(const struct replay *replay,
					   const struct replayed_thread *thread)
{
	return &replay->processes.items[thread->process];
}

static bool counts_now(const struct replay *replay, const struct replayed_process *process)
{
	return process->counted && replay->elapsed_ns >= replay->filter.from_ns;
}

static bool is_heap_of_ranges(const struct replay *replay)
{
	return replay->catalog->heaps.items[replay->heap].ranges;
}

static HOT void count(struct totals *totals, const struct change *change)
{
	if (change->kind == CHANGE_ALLOCATED) {
		totals->allocations++;
		totals->bytes += change->size;
	} else if (change->kind == CHANGE_FREED) {
		totals->frees += !change->remnants;
		totals->temporary += change->temporary;
	} else if (change->kind == CHANGE_UNFREED) {
		totals->unfreed_bytes += change->size;
		totals->unfreed_blocks++;
	}
}

/* `bytes` and `blocks` wrap round to subtract. */
static HOT void post(struct share_account *account, uint64_t peak_number,
		     const struct change *change, uint64_t bytes, uint64_t blocks)
{
	struct share *share = &account->share;

	if (account->peak_number != peak_number) {
		account->peak_number = peak_number;
		share->totals.peak_bytes = share->live_bytes;
	}
	share->live_bytes += bytes;
	share->live_blocks += blocks;
	count(&share->totals, change);
}

static HOT void chart(struct replay *replay, const struct change *change)
{
	struct overview *overview = &replay->overview;
	struct interval *interval = timeline_at(&overview->timeline, replay->elapsed_ns);

	interval->live_bytes = overview->live_bytes;
	interval->highest_bytes = MAX(interval->highest_bytes, overview->live_bytes);
	if (change->kind == CHANGE_ALLOCATED) {
		interval->allocations++;
		interval->allocated_bytes += change->size;
		histogram_add(&overview->sizes, change->size, change->size);
	} else if (change->kind == CHANGE_FREED && !change->remnants) {
		histogram_add(&overview->lifetimes, change->age_ns, change->size);
	}
}

/* Takes a copy: once a change's address is known outside, every store makes it be read again. */
static HOT int tell(struct observer *observer, struct change change, struct error *err)
{
	int result = 0;

	for (; observer && result >= 0; observer = observer->next)
		result = observer->notice(observer, &change, err);
	return result;
}

static HOT int apply(struct replay *replay, const struct change *change, uint64_t bytes,
		     uint64_t blocks, struct error *err)
{
	struct overview *overview = &replay->overview;
	struct replayed_process *process = &replay->processes.items[change->process];
	uint64_t peak_number = replay->peak_number;

	post(&replay->sites.items[change->stack].account, peak_number, change, bytes, blocks);
	post(&replay->threads.items[change->thread].account, peak_number, change, bytes, blocks);
	process->live_bytes += bytes;
	process->own_peak_bytes = MAX(process->own_peak_bytes, process->live_bytes);

	count(&replay->totals, change);
	overview->live_bytes += bytes;
	overview->live_blocks += blocks;
	if (overview->live_bytes > replay->totals.peak_bytes) {
		replay->totals.peak_bytes = overview->live_bytes;
		overview->peak_ns = replay->elapsed_ns;
		replay->peak_number++;
	}
	chart(replay, change);

	return replay->observers ? tell(replay->observers, *change, err) : 0;
}

static HOT int depart(const struct departure *departure, const struct piece *piece)
{
	struct replay *replay = departure->replay;
	const struct block *block = &piece->block;

	if (!block->counted)
		return 0;

	const struct replayed_thread *owner = &replay->threads.items[block->thread];
	struct change change = {
		.kind = departure->kind,
		.stack = block->stack,
		.process = owner->process,
		.thread = block->thread,
		.caller = departure->releaser ? departure->releaser - replay->threads.items
					      : block->thread,
		.time_ns = replay->now_ns,
		.address = piece->address,
		.size = block->size,
		.age_ns = replay->now_ns - block->time_ns,
		.remnants = piece->remnants,
		.temporary = departure->releaser == owner && owner->just_allocated &&
			     owner->last_address == piece->address && !piece->remnants,
		.resized = departure->resized,
		.carried = block->carried,
	};

	if (change.kind == CHANGE_UNFREED && change.age_ns < replay->filter.older_than_ns)
		change.kind = CHANGE_DISCARDED;
	return apply(replay, &change, -change.size, (uint64_t)piece->remnants - 1, departure->err);
}

static int depart_piece(void *departure, const struct piece *piece)
{
	return depart(departure, piece);
}

/* For results that may come from a set of blocks, which sets no message, or from an observer. */
static int explained(int result, struct error *err)
{
	return result == -ENOMEM ? error_no_memory(err) : result;
}

static uint64_t range_size(const struct event *event)
{
	return MIN(event->block.size, UINT64_MAX - event->block.address);
}

/* A new mapping replaces what it covers. */
static int store_range(struct replay *replay, struct replayed_process *process, uint64_t address,
		       const struct block *block, struct error *err)
{
	struct departure departure = { replay, CHANGE_FREED, .err = err };
	int result =
		blocks_cut_range(&process->blocks, address, block->size, depart_piece, &departure);

	return explained(result ?: blocks_add_range(&process->blocks, address, block), err);
}

static int store_block(struct replay *replay, struct replayed_process *process, uint64_t address,
		       const struct block *block, struct error *err)
{
	bool added;
	struct block *slot = hash_table_insert(&process->blocks.by_address, address, &added);
	int result = 0;

	if (!slot)
		return error_no_memory(err);
	if (!added) {
		replay->overview.quality.missed_frees += counts_now(replay, process);
		result = depart_piece(&(struct departure){ replay, CHANGE_DISCARDED, .err = err },
				      &(struct piece){ address, *slot, 0 });
	}
	*slot = *block;
	return result;
}

static int add_sites(struct replay *replay)
{
	for (size_t i = replay->sites.count; i < interner_count(&replay->catalog->stacks); i++) {
		struct site_account site = { .truncated =
						     catalog_stack(replay->catalog, i).truncated };

		if (vector_push(&replay->sites, site))
			return -ENOMEM;
	}
	return 0;
}

int replay_allocate(struct replay *replay, struct replayed_thread *thread,
		    const struct event *event, struct error *err)
{
	struct replayed_process *process = process_of(replay, thread);
	bool ranges = is_heap_of_ranges(replay);
	bool carried = event->block.flags & BLOCK_CARRIED;
	const struct block block = {
		.size = ranges ? range_size(event) : event->block.size,
		.time_ns =
			replay->now_ns - (carried ? MIN(event->block.age_ns, replay->now_ns) : 0),
		.stack = event->block.stack,
		.thread = thread - replay->threads.items,
		.counted = counts_now(replay, process),
		.carried = carried,
	};

	if (ranges && !block.size)
		return 0;
	if (block.stack >= replay->sites.count && add_sites(replay))
		return error_no_memory(err);

	int result = ranges ? store_range(replay, process, event->block.address, &block, err)
			    : store_block(replay, process, event->block.address, &block, err);

	thread->just_allocated = !block.carried;
	thread->last_address = event->block.address;
	if (result || !block.counted)
		return result;

	const struct change change = {
		.kind = block.carried ? CHANGE_CARRIED : CHANGE_ALLOCATED,
		.stack = block.stack,
		.process = thread->process,
		.thread = block.thread,
		.caller = block.thread,
		.time_ns = replay->now_ns,
		.address = event->block.address,
		.size = block.size,
		.age_ns = replay->now_ns - block.time_ns,
		.resized = event->block.flags & BLOCK_RESIZED,
		.carried = block.carried,
	};

	if (!block.carried)
		replay->overview.quality.truncated_stacks +=
			replay->sites.items[block.stack].truncated;
	return apply(replay, &change, block.size, 1, err);
}

static bool parent_holds(const struct replay *replay, const struct replayed_process *child,
			 uint64_t address)
{
	const struct replayed_process *parent = &replay->processes.items[child->parent];
	const struct block *block = hash_table_find(&parent->blocks.by_address, address);

	return block && block->time_ns <= child->start_ns;
}

/*
 * A fork copies no blocks, only their number: an unknown address in the child is taken as
 * inherited until it has released as many as there were. Where blocks from before an attach are
 * the likelier cause, the parent must still hold the address.
 */
static void release_unknown(struct replay *replay, struct replayed_process *process,
			    uint64_t address)
{
	struct quality *quality = &replay->overview.quality;
	bool counted = counts_now(replay, process);

	if (process->inherited_blocks &&
	    (!process->attached || parent_holds(replay, process, address))) {
		process->inherited_blocks--;
		quality->inherited_frees += counted;
	} else if (process->attached) {
		quality->pre_attach_frees += counted;
	} else {
		quality->unmatched_frees += counted;
	}
}

static int release_range(struct departure departure, struct blocks *blocks,
			 const struct event *event)
{
	uint64_t size = range_size(event);
	int result = size ? blocks_cut_range(blocks, event->block.address, size, depart_piece,
					     &departure)
			  : 0;

	return explained(result, departure.err);
}

int replay_release(struct replay *replay, struct replayed_thread *thread, const struct event *event,
		   struct error *err)
{
	const struct departure departure = { replay, CHANGE_FREED, thread,
					     event->block.flags & BLOCK_RESIZED, err };
	struct replayed_process *process = process_of(replay, thread);
	struct hash_table *by_address = &process->blocks.by_address;
	struct block *block = hash_table_find(by_address, event->block.address);
	int result = 0;

	if (block) {
		result = depart(&departure, &(struct piece){ event->block.address, *block, 0 });
		hash_table_remove_found(by_address, block);
	} else if (is_heap_of_ranges(replay)) {
		result = release_range(departure, &process->blocks, event);
	} else {
		release_unknown(replay, process, event->block.address);
	}
	thread->just_allocated = false;
	return result;
}

void replay_fail(struct replay *replay, struct replayed_thread *thread)
{
	struct replayed_process *process = process_of(replay, thread);

	thread->just_allocated = false;
	if (!counts_now(replay, process))
		return;
	replay->totals.failed++;
	thread->account.share.totals.failed++;
}

int replay_drop_blocks(struct replay *replay, struct replayed_process *process,
		       enum change_kind kind, struct error *err)
{
	int result = blocks_visit(&process->blocks, depart_piece,
				  &(struct departure){ replay, kind, .err = err });

	blocks_fini(&process->blocks);
	return result;
}

// SPDX-License-Identifier: GPL-2.0-only
/* Reading the replay's figures. */
#include "analysis/replay_state.h"

static struct share share_of(const struct replay *replay, const struct share_account *account)
{
	struct share share = account->share;

	if (account->peak_number != replay->peak_number)
		share.totals.peak_bytes = share.live_bytes;
	share.totals.unfreed_bytes += share.live_bytes;
	share.totals.unfreed_blocks += share.live_blocks;
	return share;
}

const struct catalog *replay_catalog(const struct replay *replay)
{
	return replay->catalog;
}

const struct replay_filter *replay_filter(const struct replay *replay)
{
	return &replay->filter;
}

const struct overview *replay_overview(const struct replay *replay)
{
	return &replay->overview;
}

struct totals replay_totals(const struct replay *replay)
{
	struct totals totals = replay->totals;

	totals.unfreed_bytes += replay->overview.live_bytes;
	totals.unfreed_blocks += replay->overview.live_blocks;
	return totals;
}

const char *replay_heap_name(const struct replay *replay)
{
	const struct catalog *catalog = replay->catalog;
	size_t heap = replay->heap < 0 ? HEAP_MALLOC : replay->heap;

	return replay->filter.heap ?: catalog_string(catalog, catalog->heaps.items[heap].name);
}

uint64_t replay_elapsed_ns(const struct replay *replay)
{
	return replay->elapsed_ns;
}

bool replay_is_complete(const struct replay *replay)
{
	const struct quality *quality = &replay->overview.quality;

	return !quality->lost_events && !quality->calls_missing && !replay->catalog->run.cut_short;
}

size_t replay_site_count(const struct replay *replay)
{
	return replay->sites.count;
}

struct share replay_site(const struct replay *replay, uint32_t stack)
{
	return share_of(replay, &replay->sites.items[stack].account);
}

size_t replay_process_count(const struct replay *replay)
{
	return replay->processes.count;
}

struct replay_process replay_process(const struct replay *replay, uint32_t index)
{
	const struct replayed_process *process = &replay->processes.items[index];

	return (struct replay_process){ process->pid, process->name, process->counted,
					process->live_bytes };
}

struct totals replay_process_totals(const struct replay *replay, uint32_t index)
{
	const struct replayed_process *process = &replay->processes.items[index];
	struct totals totals = { 0 };

	for (uint32_t at = process->newest_thread; at != NO_THREAD;
	     at = replay->threads.items[at].older_sibling) {
		struct share part = share_of(replay, &replay->threads.items[at].account);

		totals_add(&totals, &part.totals);
	}
	totals.peak_bytes = process->own_peak_bytes;
	return totals;
}

size_t replay_thread_count(const struct replay *replay)
{
	return replay->threads.count;
}

struct replay_thread replay_thread(const struct replay *replay, uint32_t index)
{
	const struct replayed_thread *thread = &replay->threads.items[index];

	return (struct replay_thread){
		.tid = thread->tid,
		.name = thread->name ?: replay->processes.items[thread->process].name,
		.process = thread->process,
		.share = share_of(replay, &thread->account),
	};
}

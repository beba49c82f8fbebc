// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/tally.h"

#include "analysis/replay.h"

struct tally {
	struct replay *replay;
};

struct tally *tally_new(const struct catalog *catalog)
{
	CLEANUP(free) struct tally *tally = malloc(sizeof(*tally));

	if (!tally)
		return NULL;
	tally->replay = replay_new(catalog, NULL);
	return tally->replay ? TAKE(tally) : NULL;
}

void tally_free(struct tally *tally)
{
	if (!tally)
		return;
	replay_free(tally->replay);
	free(tally);
}

struct sink *tally_sink(struct tally *tally)
{
	return replay_sink(tally->replay);
}

struct tally_figures tally_figures(const struct tally *tally)
{
	const struct overview *overview = replay_overview(tally->replay);
	struct tally_figures figures = {
		.totals = replay_totals(tally->replay),
		.lost_events = overview->quality.lost_events,
		.truncated_stacks = overview->quality.truncated_stacks,
		.complete = replay_is_complete(tally->replay),
	};

	for (size_t heap = 0; heap < HEAP_MAX_COUNT; heap++)
		figures.other_allocations += overview->heap_allocations[heap];
	figures.other_allocations -= figures.totals.allocations;
	return figures;
}

// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_ANALYSIS_TALLY_H
#define MEMPROBE_ANALYSIS_TALLY_H

/* The running figures that `record` shows, from a replay of the default heap. */

#include "analysis/totals.h"
#include "event/catalog.h"
#include "event/event.h"

struct tally_figures {
	struct totals totals; /* of the default heap; unfreed includes what is live now */
	uint64_t other_allocations; /* in every other heap */
	uint64_t lost_events;
	uint64_t truncated_stacks;
	bool complete;
};

struct tally;

/* NULL without memory. */
struct tally *tally_new(const struct catalog *catalog);
void tally_free(struct tally *tally);
DEFINE_CLEANUP(struct tally *, tally_free)

struct sink *tally_sink(struct tally *tally);

/* Cheap, and valid at any time. */
struct tally_figures tally_figures(const struct tally *tally);

#endif

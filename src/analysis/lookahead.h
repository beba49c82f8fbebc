// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_ANALYSIS_LOOKAHEAD_H
#define MEMPROBE_ANALYSIS_LOOKAHEAD_H

/*
 * A sink that holds each event back for a few more, while the processor fetches the memory that
 * the replay will need for it. A large heap replays at the speed of cache misses without this.
 * For files only: it passes on no ticks.
 */

#include "analysis/replay.h"

enum {
	LOOKAHEAD_EVENTS = 16
};

struct lookahead {
	struct sink sink;
	const struct replay *replay;
	const struct overview *overview;
	struct sink *next;
	size_t taken;
	size_t passed;
	struct event held[LOOKAHEAD_EVENTS];
};

/* `next` is the replay's sink, or one that feeds it. */
struct sink *lookahead_init(struct lookahead *lookahead, const struct replay *replay,
			    struct sink *next);

/* Passes on the events still held. */
int lookahead_flush(struct lookahead *lookahead, struct error *err);

#endif

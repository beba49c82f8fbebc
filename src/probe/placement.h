// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_PROBE_PLACEMENT_H
#define MEMPROBE_PROBE_PLACEMENT_H

/* The probes that one function needs: at its entry, its returns, and its stores. */

#include "probe/match.h"
#include "probe/probe_set.h"

/* A value to fetch. Only its low `size` bytes count. */
struct sized_place {
	struct place place;
	unsigned int size;
};

struct planned_probe {
	enum probe_event_kind event;
	struct probe_site site;
	int fd;
	uint64_t offset;
	struct sized_place value, count, ptr;
};

struct placement {
	VECTOR(struct planned_probe) probes; /* the entry first; without `fd` and `site.function` */
	const char *hook; /* a variable that its return sites rely on keeping its first value */
	VECTOR(const char *) detours; /* functions of other files whose return sites it needs too */
};

struct placement_rules {
	const struct definitions *definitions;
	enum return_method method;
	bool detours; /* the caller can see to them */
};

/* Fails with -ENOMEM, or with the reason why the function cannot be probed safely. */
int placement_choose(struct placement *placement, struct binary *binary, const struct match *match,
		     const struct placement_rules *rules, struct error *err);

/* The return sites alone of the function that a detour from `origin` leads to. Fails as above. */
int placement_of_returns(struct placement *placement, struct binary *binary,
			 const struct symbol *function, const struct probe_site *origin,
			 const struct placement_rules *rules, struct error *err);

/* Fails with the reason if the kernel cannot probe the symbol's entry at all. */
int placement_entry_offset(const struct binary *binary, const struct symbol *symbol,
			   uint64_t *offset, struct error *err);

static inline void cleanup_placement_fini(struct placement *placement)
{
	vector_fini(&placement->probes);
	vector_fini(&placement->detours);
}

/* The probes of a plan, in the order of their sites' numbers. NULL past the last. */
const struct planned_probe *plan_probe(const struct plan *plan, size_t index);

#endif

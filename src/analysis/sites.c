// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/sites.h"

#include <string.h>

#include "util/macros.h"

struct ranking {
	const struct catalog *catalog;
	enum figure by;
};

static int compare_locations(const struct catalog *catalog, uint32_t left, uint32_t right)
{
	const struct location *a = &catalog->locations.items[left];
	const struct location *b = &catalog->locations.items[right];

	return COMPARE(a->offset, b->offset)
		       ?: strcmp(catalog_string(catalog, catalog_module(catalog, a->module)->path),
				 catalog_string(catalog, catalog_module(catalog, b->module)->path));
}

static int compare_stacks(const struct catalog *catalog, uint32_t left, uint32_t right)
{
	struct stack a = catalog_stack(catalog, left), b = catalog_stack(catalog, right);
	int order = 0;

	for (size_t i = 0; !order && i < MIN(a.depth, b.depth); i++)
		if (a.locations[i] != b.locations[i])
			order = compare_locations(catalog, a.locations[i], b.locations[i]);
	return order ?: COMPARE(a.depth, b.depth) ?: COMPARE(left, right);
}

static int compare_sites(const void *left, const void *right, void *context)
{
	const struct site *a = left, *b = right;
	const struct ranking *ranking = context;

	return totals_compare(&a->totals, &b->totals, ranking->by)
		       ?: compare_stacks(ranking->catalog, a->stack, b->stack);
}

int sites_rank(struct site_list *sites, const struct replay *replay, enum figure by)
{
	static const struct totals nothing;

	sites->count = 0;
	for (uint32_t stack = 0; stack < replay_site_count(replay); stack++) {
		struct site site = { .stack = stack, .totals = replay_site(replay, stack).totals };

		if (memcmp(&site.totals, &nothing, sizeof(nothing)) != 0 &&
		    vector_push(sites, site))
			return -ENOMEM;
	}
	if (sites->count)
		qsort_r(sites->items, sites->count, sizeof(*sites->items), compare_sites,
			&(struct ranking){ replay_catalog(replay), by });
	return 0;
}

enum figure sites_default_figure(const struct replay *replay)
{
	bool about_what_stays = replay_catalog(replay)->run.mode == MODE_GROWTH ||
				replay_filter(replay)->older_than_ns;

	return about_what_stays ? FIGURE_UNFREED : FIGURE_PEAK;
}

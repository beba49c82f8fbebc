// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_ANALYSIS_CALL_TREE_H
#define MEMPROBE_ANALYSIS_CALL_TREE_H

/* Sites merged along their named stacks. One level of a bottom-up tree is a flat table. */

#include "analysis/naming.h"
#include "analysis/sites.h"

struct call_tree_options {
	bool bottom_up; /* from the sites out to their callers; otherwise from main inwards */
	enum grain grain;
	enum figure by; /* the order of siblings */
	bool nonzero_only; /* leaves out the sites that have nothing of that figure */
	size_t max_depth; /* 0 for no limit */

	/* Bottom-up only. */
	bool split_by_via; /* a site gets a node for each function that it allocates through */
	size_t max_expanded; /* only so many of the first sites get their callers; 0 for all */
};

/* Links are indexes. Node 0 is the root, which has no label, so 0 also stands for none. */
struct call_node {
	struct totals totals; /* its descendants included */
	uint32_t label; /* of one of the frames merged here */
	uint32_t stack; /* the site that gave most to it */
	uint32_t parent; /* always a smaller index */
	uint32_t first_child;
	uint32_t next_sibling;
};

/* All zeroes is empty; release it with vector_fini. */
struct call_tree {
	struct call_node *items;
	size_t count;
	size_t capacity;
};

/* Replaces the tree. Returns 0 or -ENOMEM. */
int call_tree_build(struct call_tree *tree, const struct site_list *sites,
		    const struct naming *naming, const struct call_tree_options *options);

#endif

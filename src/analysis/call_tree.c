// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/call_tree.h"

#include "util/hash.h"
#include "util/macros.h"

struct builder {
	struct call_tree *tree;
	const struct naming *naming;
	const struct call_tree_options *options;
	struct hash_table children; /* of struct child, by parent and key */
	struct path path; /* scratch */
};

struct child {
	uint64_t heaviest_site;
	uint32_t node;
};

static uint32_t key_of(const struct builder *builder, uint32_t label, enum grain grain)
{
	return naming_label(builder->naming, label)->keys[grain];
}

/* Adds the site to the child of `*node` for this label, and steps down to it. */
static int descend(struct builder *builder, uint32_t *node, uint32_t label, uint32_t via,
		   const struct site *site)
{
	struct call_tree *tree = builder->tree;
	/* Counting down from the top keeps a function's key apart from the indexes of parents. */
	uint32_t scope = via ? UINT32_MAX - key_of(builder, via, GRAIN_FUNCTION) : *node;
	uint32_t key = key_of(builder, label, builder->options->grain);
	uint64_t weight = totals_figure(&site->totals, builder->options->by);
	bool added;
	struct child *child = hash_table_insert(&builder->children, hash_pair(scope, key), &added);

	if (!child || (added && vector_push(tree, (struct call_node){ .parent = *node })))
		return -ENOMEM;
	if (added)
		child->node = tree->count - 1;
	*node = child->node;
	if (added || weight > child->heaviest_site) {
		child->heaviest_site = weight;
		tree->items[*node].stack = site->stack;
		tree->items[*node].label = label;
	}
	totals_add(&tree->items[*node].totals, &site->totals);
	return 0;
}

static bool is_wanted(const struct builder *builder, const struct site *site)
{
	return !builder->options->nonzero_only ||
	       totals_figure(&site->totals, builder->options->by);
}

/* Adds the site's path below `node`, leaving out as many labels as were added already. */
static int add_path(struct builder *builder, const struct site *site, uint32_t node, size_t added)
{
	const struct call_tree_options *options = builder->options;
	const struct path *path = &builder->path;

	if (naming_path(builder->naming, site->stack, &builder->path))
		return -ENOMEM;

	size_t count = path->labels.count;

	for (size_t i = added; i < MIN(count, options->max_depth ?: count); i++)
		if (descend(builder, &node,
			    path->labels.items[options->bottom_up ? i : count - 1 - i], 0, site))
			return -ENOMEM;
	return 0;
}

static int compare_nodes(const void *left, const void *right, void *context)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	const struct builder *builder = context;
	const struct call_node *nodes = builder->tree->items;

	return COMPARE(nodes[a].parent, nodes[b].parent)
		       ?: totals_compare(&nodes[a].totals, &nodes[b].totals, builder->options->by)
				  ?: COMPARE(a, b);
}

static int link_siblings(struct builder *builder)
{
	struct call_node *nodes = builder->tree->items;
	size_t count = builder->tree->count;
	CLEANUP(free) uint32_t *order = calloc(count, sizeof(*order));

	if (!order)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++) {
		order[i] = i;
		nodes[i].first_child = 0;
	}
	qsort_r(order + 1, count - 1, sizeof(*order), compare_nodes, builder);
	while (--count) {
		struct call_node *node = &nodes[order[count]];

		node->next_sibling = nodes[node->parent].first_child;
		nodes[node->parent].first_child = order[count];
	}
	return 0;
}

static int build_top_down(struct builder *builder, const struct site_list *sites)
{
	for (size_t i = 0; i < sites->count; i++)
		if (is_wanted(builder, &sites->items[i]) &&
		    add_path(builder, &sites->items[i], 0, 0))
			return -ENOMEM;
	return 0;
}

/* Says of each node of a tree of one level whether its callers are wanted. */
static int choose_roots(struct builder *builder, bool *chosen)
{
	const struct call_node *nodes = builder->tree->items;
	size_t left = builder->options->max_expanded ?: SIZE_MAX;

	if (link_siblings(builder))
		return -ENOMEM;
	for (uint32_t at = nodes[0].first_child; at && left--; at = nodes[at].next_sibling)
		chosen[at] = true;
	return 0;
}

static int build_bottom_up(struct builder *builder, const struct site_list *sites)
{
	const struct call_tree_options *options = builder->options;
	CLEANUP(free) uint32_t *roots = calloc(sites->count + 1, sizeof(*roots));
	CLEANUP(free) bool *chosen = calloc(sites->count + 1, sizeof(*chosen));

	if (!roots || !chosen)
		return -ENOMEM;
	for (size_t i = 0; i < sites->count; i++) {
		const struct site *site = &sites->items[i];

		if (!is_wanted(builder, site))
			continue;

		struct site_name name = naming_site(builder->naming, site->stack);

		if (descend(builder, &roots[i], name.label, options->split_by_via ? name.via : 0,
			    site))
			return -ENOMEM;
	}
	if (options->max_depth != 1 && choose_roots(builder, chosen))
		return -ENOMEM;
	for (size_t i = 0; i < sites->count; i++)
		if (chosen[roots[i]] && add_path(builder, &sites->items[i], roots[i], 1))
			return -ENOMEM;
	return 0;
}

int call_tree_build(struct call_tree *tree, const struct site_list *sites,
		    const struct naming *naming, const struct call_tree_options *options)
{
	struct builder builder = { tree, naming, options, .children = HASH_TABLE_OF(struct child) };

	tree->count = 0;

	int result =
		vector_resize(tree, 1)
			?: (options->bottom_up ? build_bottom_up : build_top_down)(&builder, sites);

	hash_table_fini(&builder.children);
	vector_fini(&builder.path.labels);
	if (result)
		return result;
	vector_for_each(node, tree)
		if (node != tree->items && !node->parent)
			totals_add(&tree->items[0].totals, &node->totals);
	return link_siblings(&builder);
}

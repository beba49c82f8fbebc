// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/call_tree.h"

#include "util/hash.h"
#include "util/macros.h"

struct builder {
	struct call_tree *tree;
	const struct naming *naming;
	const struct call_tree_options *options;
	struct hash_table children; /* of struct child, by parent and key */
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

static int add_site(struct builder *builder, const struct site *site, struct path *path)
{
	const struct call_tree_options *options = builder->options;
	uint32_t node = 0;

	if (options->nonzero_only && !totals_figure(&site->totals, options->by))
		return 0;
	if (naming_path(builder->naming, site->stack, path))
		return -ENOMEM;
	totals_add(&builder->tree->items[0].totals, &site->totals);

	size_t count = path->labels.count;

	for (size_t i = 0; i < MIN(count, options->max_depth ?: count); i++) {
		uint32_t label = path->labels.items[options->bottom_up ? i : count - 1 - i];

		if (descend(builder, &node, label, options->split_by_via && !i ? path->via : 0,
			    site))
			return -ENOMEM;
	}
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
	for (size_t i = 0; i < count; i++)
		order[i] = i;
	qsort_r(order + 1, count - 1, sizeof(*order), compare_nodes, builder);
	while (--count) {
		struct call_node *node = &nodes[order[count]];

		node->next_sibling = nodes[node->parent].first_child;
		nodes[node->parent].first_child = order[count];
	}
	return 0;
}

int call_tree_build(struct call_tree *tree, const struct site_list *sites,
		    const struct naming *naming, const struct call_tree_options *options)
{
	struct builder builder = { tree, naming, options, HASH_TABLE_OF(struct child) };
	CLEANUP(vector_fini) struct path path = { 0 };

	tree->count = 0;

	int result = vector_resize(tree, 1);

	for (size_t i = 0; !result && i < sites->count; i++)
		result = add_site(&builder, &sites->items[i], &path);
	hash_table_fini(&builder.children);
	return result ?: link_siblings(&builder);
}

// SPDX-License-Identifier: GPL-2.0-only
/* Folded stacks, as flamegraph.pl, inferno and speedscope read them: "main;parse;malloc 4096". */
#include <inttypes.h>

#include "analysis/call_tree.h"
#include "output/export.h"

/* A semicolon would end the frame, and the format has no way to escape one. */
static void write_name(FILE *out, const char *name)
{
	for (; *name; name++)
		fputc(*name == ';' ? ':' : *name, out);
}

static int write_stack(const struct export_job *job, const struct call_tree *tree, uint32_t node,
		       struct path *scratch)
{
	const char *caveat = findings_caveat(job->findings);

	scratch->labels.count = 0;
	for (; node; node = tree->items[node].parent)
		if (vector_push(&scratch->labels, tree->items[node].label))
			return -ENOMEM;
	/* Nor has it comments, but a frame under all others shows in every viewer. */
	if (caveat)
		fprintf(job->out, "[%s];", caveat);
	for (size_t i = scratch->labels.count; i--;) {
		write_name(job->out,
			   naming_label(job->findings->naming, scratch->labels.items[i])->name);
		fputc(i ? ';' : ' ', job->out);
	}
	return 0;
}

static uint64_t own_figure(const struct call_tree *tree, const struct call_node *node,
			   enum figure by)
{
	uint64_t own = totals_figure(&node->totals, by);

	for (uint32_t child = node->first_child; child; child = tree->items[child].next_sibling)
		own -= totals_figure(&tree->items[child].totals, by);
	return own;
}

static int finish(struct export_job *job, struct error *err)
{
	const struct call_tree_options options = { .bottom_up = job->bottom_up,
						   .by = job->by,
						   .nonzero_only = true };
	CLEANUP(vector_fini) struct call_tree tree = { 0 };
	CLEANUP(vector_fini) struct path scratch = { 0 };

	if (call_tree_build(&tree, &job->findings->sites, job->findings->naming, &options))
		return error_no_memory(err);
	if (tree.count == 1 &&
	    notes_add(&job->remarks, "the output is empty, as '%s' is 0 at every site: see --by",
		      figure_name(job->by)))
		return error_no_memory(err);
	for (uint32_t node = 1; node < tree.count; node++) {
		uint64_t own = own_figure(&tree, &tree.items[node], job->by);

		if (!own)
			continue;
		if (write_stack(job, &tree, node, &scratch))
			return error_no_memory(err);
		fprintf(job->out, "%" PRIu64 "\n", own);
	}
	return 0;
}

const struct export_format export_folded = {
	.name = "folded",
	.suffix = ".folded",
	.unfolded = true,
	.finish = finish,
};

// SPDX-License-Identifier: GPL-2.0-only
/*
 * Massif's format, for ms_print and massif-visualizer. Each slice of time gives one snapshot, taken
 * at its highest point so that no spike is missed. The last snapshot is what was never freed.
 */
#include <inttypes.h>

#include "analysis/call_tree.h"
#include "analysis/frames.h"
#include "analysis/slices.h"
#include "output/export.h"
#include "util/clock.h"
#include "util/text.h"

#define THRESHOLD_PERCENT 0.1

enum {
	MAX_SNAPSHOTS = 96,
	DETAIL_EVERY = 10,
	MAX_DEPTH = 64,
};

struct massif {
	FILE *out;
	const struct findings *findings;
	const struct slices *slices;
	unsigned int snapshots;
	struct site_list sites; /* peak_bytes is what each holds in the snapshot being written */
	struct call_tree tree;
};

/* Readers take '#' for the start of a comment, wherever it stands. */
static void write_text(FILE *out, const char *printable)
{
	for (; *printable; printable++)
		fputc(*printable == '#' ? '_' : *printable, out);
}

static int write_header(const struct massif *massif)
{
	CLEANUP(free) char *command = findings_command(massif->findings);
	const char *caveat = findings_caveat(massif->findings);

	if (!command)
		return -ENOMEM;
	fputs("desc: memprobe, ", massif->out);
	text_print(massif->out, replay_heap_name(massif->findings->replay));
	fprintf(massif->out, " heap%s%s\ncmd: ", caveat ? ": " : "", caveat ?: "");
	write_text(massif->out, command);
	fputs("\ntime_unit: ms\n", massif->out);
	return 0;
}

static uint64_t offset_of(const struct massif *massif, const struct call_node *node)
{
	struct frame_walk walk = frame_walk_start(massif->findings->catalog, node->stack);
	struct stack_frame frame;

	while (frame_walk_next(&walk, &frame))
		if (LABEL_FIRST_FRAME + frame.index == node->label)
			return frame.offset;
	return 0;
}

static void write_place(const struct massif *massif, const struct call_node *node)
{
	const struct label *label = naming_label(massif->findings->naming, node->label);

	fprintf(massif->out, "0x%" PRIX64 ": ", offset_of(massif, node));
	write_text(massif->out, label->name);
	if (*label->source || *label->module) {
		fputs(*label->source ? " (" : " (in ", massif->out);
		write_text(massif->out, *label->source ? label->source : label->module);
		fputc(')', massif->out);
	}
	fputc('\n', massif->out);
}

static void write_node(const struct massif *massif, const struct call_node *node, int depth)
{
	const struct call_node *nodes = massif->tree.items;
	double threshold = nodes[0].totals.peak_bytes * THRESHOLD_PERCENT / 100;
	unsigned int major = 0, minor = 0;
	uint64_t minor_bytes = 0;

	for (uint32_t child = node->first_child; child; child = nodes[child].next_sibling) {
		if (nodes[child].totals.peak_bytes >= threshold) {
			major++;
		} else {
			minor++;
			minor_bytes += nodes[child].totals.peak_bytes;
		}
	}
	fprintf(massif->out, "%*sn%u: %" PRIu64 " ", depth, "", major + (minor > 0),
		node->totals.peak_bytes);
	if (depth)
		write_place(massif, node);
	else
		fputs("(heap allocation functions) malloc/new/new[], --alloc-fns, etc.\n",
		      massif->out);
	for (uint32_t child = node->first_child; major--; child = nodes[child].next_sibling)
		write_node(massif, &nodes[child], depth + 1);
	if (minor)
		fprintf(massif->out,
			"%*sn0: %" PRIu64 " in %u place%s below massif's threshold (%.2f%%)\n",
			depth + 1, "", minor_bytes, minor, minor > 1 ? "s, all" : ",",
			THRESHOLD_PERCENT);
}

static int write_tree(struct massif *massif)
{
	const struct call_tree_options options = { .bottom_up = true,
						   .grain = GRAIN_LINE,
						   .by = FIGURE_PEAK,
						   .nonzero_only = true,
						   .max_depth = MAX_DEPTH };

	if (call_tree_build(&massif->tree, &massif->sites, massif->findings->naming, &options))
		return -ENOMEM;
	write_node(massif, massif->tree.items, 0);
	return 0;
}

static void start_snapshot(struct massif *massif, uint64_t time_ns, uint64_t bytes,
			   const char *tree)
{
	fprintf(massif->out,
		"#-----------\nsnapshot=%u\n#-----------\ntime=%" PRIu64 "\nmem_heap_B=%" PRIu64
		"\nmem_heap_extra_B=0\nmem_stacks_B=0\nheap_tree=%s\n",
		massif->snapshots++, time_ns / NS_PER_MS, bytes, tree);
}

/* Fills `sites` with what each stack holds at the highest point of a slice. */
static void weigh_sites(struct massif *massif, size_t slice)
{
	vector_for_each(site, &massif->sites)
		site->totals.peak_bytes = 0;
	hash_table_for_each(const struct cohort, cohort, &massif->slices->cohorts[COHORTS_BY_STACK])
		if (cohort->last <= slice)
			massif->sites.items[cohort->subject].totals.peak_bytes +=
				cohort->sums[cohort->last < slice ? SUM_NET : SUM_RISE];
}

static int write_slices(struct massif *massif)
{
	uint64_t peak_bytes = replay_totals(massif->findings->replay).peak_bytes;
	bool peak_written = false;

	for (size_t i = 0; i < massif->slices->count; i++) {
		const struct slice *slice = &massif->slices->items[i];
		bool peak = !peak_written && slice->highest_bytes == peak_bytes;
		bool detailed = peak || (slice->highest_bytes && i % DETAIL_EVERY == 0);

		peak_written |= peak;
		start_snapshot(massif, slice->highest_ns, slice->highest_bytes,
			       peak	  ? "peak"
			       : detailed ? "detailed"
					  : "empty");
		if (!detailed)
			continue;
		weigh_sites(massif, i);
		if (write_tree(massif))
			return -ENOMEM;
	}
	return 0;
}

static int write_unfreed(struct massif *massif, struct notes *remarks)
{
	const struct replay *replay = massif->findings->replay;
	struct totals totals = replay_totals(replay);

	if (totals.unfreed_bytes > totals.peak_bytes)
		return notes_add(
			remarks,
			"there is no snapshot of unfreed blocks, as those of all processes add up to more than the peak: export one process with --pid");
	vector_for_each(site, &massif->sites)
		site->totals.peak_bytes = replay_site(replay, site->stack).totals.unfreed_bytes;
	start_snapshot(massif, replay_elapsed_ns(replay), totals.unfreed_bytes, "detailed");
	return write_tree(massif);
}

static int finish(struct export_job *job, struct error *err)
{
	struct massif massif = { job->out, job->findings, .slices = job->state };
	int failed = slices_finish(job->state) ||
		     vector_resize(&massif.sites, replay_site_count(job->findings->replay));

	for (size_t i = 0; i < massif.sites.count; i++)
		massif.sites.items[i].stack = i;
	failed = failed || write_header(&massif) || write_slices(&massif) ||
		 write_unfreed(&massif, &job->remarks);
	vector_fini(&massif.sites);
	vector_fini(&massif.tree);
	return failed ? error_no_memory(err) : 0;
}

static int begin(struct export_job *job, struct error *err)
{
	job->state = slices_new(job->findings->replay, MAX_SNAPSHOTS);
	return job->state ? 0 : error_no_memory(err);
}

static void release(void *state)
{
	slices_free(state);
}

const struct export_format export_massif = {
	.name = "massif",
	.suffix = ".massif",
	.reader = "ms_print or massif-visualizer",
	.begin = begin,
	.finish = finish,
	.release = release,
};

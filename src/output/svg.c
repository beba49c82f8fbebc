// SPDX-License-Identifier: GPL-2.0-only
/* A flame graph as a still picture: no script, so that it shows wherever an image does. */
#include <inttypes.h>
#include <string.h>
#include <unistr.h>

#include "analysis/call_tree.h"
#include "output/export.h"
#include "output/text_page.h"
#include "util/hash.h"
#include "util/macros.h"
#include "util/text.h"

#define CHARACTER_WIDTH 7.3
#define NARROWEST_BOX 0.2

enum {
	WIDTH = 1200,
	MARGIN = 12,
	HEADER_HEIGHT = 60,
	ROW_HEIGHT = 18,
	TEXT_INSET = 3,
	TEXT_BASELINE = 13,
	TITLE_CHARACTERS = 110,
};

static const char *const figure_phrases[FIGURE_KINDS] = {
	[FIGURE_PEAK] = "live at the peak",	      [FIGURE_UNFREED] = "unfreed",
	[FIGURE_ALLOCATIONS] = "allocations",	      [FIGURE_BYTES] = "allocated in all",
	[FIGURE_TEMPORARY] = "temporary allocations",
};

struct box {
	double x;
	double width; /* 0 when too narrow to draw */
	unsigned int row;
};

struct graph {
	const struct export_job *job;
	struct call_tree tree;
	VECTOR(struct box) boxes; /* by node */
	unsigned int rows;
};

static uint64_t weight_of(const struct graph *graph, uint32_t node)
{
	return totals_figure(&graph->tree.items[node].totals, graph->job->by);
}

static struct quantity amount_of(const struct graph *graph, uint32_t node)
{
	return figure_amount(graph->job->by, weight_of(graph, node));
}

static void lay_out(struct graph *graph)
{
	const struct call_node *nodes = graph->tree.items;
	struct box *boxes = graph->boxes.items;

	boxes[0] = (struct box){ MARGIN, WIDTH - 2 * MARGIN, 0 };
	for (uint32_t node = 0; node < graph->tree.count; node++) {
		double x = boxes[node].x;

		if (!boxes[node].width)
			continue;
		graph->rows = MAX(graph->rows, boxes[node].row + 1);
		for (uint32_t child = nodes[node].first_child; child;
		     child = nodes[child].next_sibling) {
			double width =
				boxes[0].width * weight_of(graph, child) / weight_of(graph, 0);

			if (width >= NARROWEST_BOX)
				boxes[child] = (struct box){ x, width, boxes[node].row + 1 };
			x += width;
		}
	}
}

/* Writes as much of the text as fits in so many characters. */
static void write_clipped(FILE *out, const char *printable, size_t characters)
{
	const uint8_t *text = (const uint8_t *)printable;
	bool cut = u8_mbsnlen(text, strlen(printable)) > characters;
	size_t size = 0;

	for (size_t i = cut; i < characters && text[size]; i++)
		size += u8_strmblen(text + size);
	export_markup(out, printable, size);
	if (cut)
		fputs("…", out);
}

static void write_box(const struct graph *graph, uint32_t node)
{
	const struct label *label =
		naming_label(graph->job->findings->naming, graph->tree.items[node].label);
	const struct box *box = &graph->boxes.items[node];
	const char *name = node ? label->name : "all";
	unsigned int y = HEADER_HEIGHT + box->row * ROW_HEIGHT;
	unsigned int shade = hash_mix(label->keys[GRAIN_FUNCTION] + 1) % 40;
	double characters = (box->width - 2 * TEXT_INSET) / CHARACTER_WIDTH;
	struct quantity percent = page_percent(weight_of(graph, node), weight_of(graph, 0));
	FILE *out = graph->job->out;

	fprintf(out, "<g data-value=\"%" PRIu64 "\"><title>", weight_of(graph, node));
	export_markup(out, name, strlen(name));
	fprintf(out, " (%s %s, ", amount_of(graph, node).text, figure_phrases[graph->job->by]);
	export_markup(out, percent.text, strlen(percent.text));
	fputs(")</title>", out);
	fprintf(out,
		"<rect x=\"%.2f\" y=\"%u\" width=\"%.2f\" height=\"%d\" rx=\"2\" fill=\"#%02x%02x%02x\"/>",
		box->x, y, box->width, ROW_HEIGHT - 1, 250 - shade / 4, 160 + 3 * shade / 2,
		110 + shade / 2);
	if (characters >= 3) {
		fprintf(out, "<text x=\"%.2f\" y=\"%u\">", box->x + TEXT_INSET, y + TEXT_BASELINE);
		write_clipped(out, name, characters);
		fputs("</text>", out);
	}
	fputs("</g>\n", out);
}

static int write_header(const struct graph *graph)
{
	const struct export_job *job = graph->job;
	CLEANUP(free) char *command = findings_command(job->findings);
	CLEANUP(free) char *heap = text_printable(replay_heap_name(job->findings->replay));
	const char *caveat = findings_caveat(job->findings);
	unsigned int height = HEADER_HEIGHT + graph->rows * ROW_HEIGHT + MARGIN;

	if (!command || !heap)
		return -ENOMEM;
	fprintf(job->out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" viewBox=\"0 0 %d %u\" font-family=\"monospace\" font-size=\"12\">\n"
		"<style>g rect{stroke:#fff;stroke-width:.3}g:hover rect{stroke:#000;stroke-width:1}</style>\n"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
		"<text x=\"%d\" y=\"26\" font-size=\"17\" font-weight=\"bold\">",
		WIDTH, height, WIDTH, height, MARGIN);
	write_clipped(job->out, command, TITLE_CHARACTERS);
	fprintf(job->out, "</text>\n<text x=\"%d\" y=\"46\" fill=\"#555\">%s %s in the ", MARGIN,
		amount_of(graph, 0).text, figure_phrases[job->by]);
	export_markup(job->out, heap, strlen(heap));
	fprintf(job->out, " heap, %s", job->bottom_up ? "bottom-up" : "top-down");
	if (caveat)
		fprintf(job->out, " <tspan fill=\"#b00\" font-weight=\"bold\">(%s)</tspan>",
			caveat);
	fputs("</text>\n", job->out);
	return 0;
}

static int draw(struct graph *graph)
{
	const struct export_job *job = graph->job;
	const struct call_tree_options options = { .bottom_up = job->bottom_up,
						   .by = job->by,
						   .nonzero_only = true };

	if (call_tree_build(&graph->tree, &job->findings->sites, job->findings->naming, &options) ||
	    vector_resize(&graph->boxes, graph->tree.count))
		return -ENOMEM;
	lay_out(graph);
	if (write_header(graph))
		return -ENOMEM;
	for (uint32_t node = 0; node < graph->tree.count; node++)
		if (graph->boxes.items[node].width)
			write_box(graph, node);
	fputs("</svg>\n", job->out);
	return 0;
}

static int finish(struct export_job *job, struct error *err)
{
	struct graph graph = { .job = job };
	int failed = draw(&graph);

	vector_fini(&graph.tree);
	vector_fini(&graph.boxes);
	return failed ? error_no_memory(err) : 0;
}

const struct export_format export_svg = {
	.name = "svg",
	.suffix = ".svg",
	.reader = "a browser",
	.finish = finish,
};

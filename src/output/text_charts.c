// SPDX-License-Identifier: GPL-2.0-only
/* The views that draw: the heap over time, and the histograms. */
#include <math.h>
#include <string.h>

#include "output/text_printer.h"
#include "util/clock.h"
#include "util/macros.h"

enum {
	SPARKLINE_COLUMN = 26,
	CHART_COLUMN = 12,
	MAX_CHART_WIDTH = 120,
	HEAP_ROWS = 8,
	RESIDENT_ROWS = 4,
	BAR_COLUMN = 48,
	MAX_BAR_WIDTH = 40,
};

struct series {
	uint64_t values[MAX_CHART_WIDTH];
	size_t count;
	uint64_t highest;
};

struct chart {
	struct series heap;
	struct series resident;
	uint64_t from_ns;
	uint64_t to_ns;
};

static void add_value(struct series *series, uint64_t value)
{
	series->values[series->count++] = value;
	series->highest = MAX(series->highest, value);
}

/* Each column shows the most that was held in its stretch of time. */
static void sample_chart(struct chart *chart, const struct replay *replay, size_t width)
{
	*chart = (struct chart){ .from_ns = replay_filter(replay)->from_ns,
				 .to_ns = replay_elapsed_ns(replay) };
	width = MIN(width, (size_t)MAX_CHART_WIDTH);

	long double step = (long double)(chart->to_ns - chart->from_ns) / MAX(width, 1);

	for (size_t i = 0; i < width; i++) {
		struct interval interval = timeline_between(
			&replay_overview(replay)->timeline, chart->from_ns + (uint64_t)(step * i),
			i + 1 < width ? chart->from_ns + (uint64_t)(step * (i + 1)) : chart->to_ns);

		add_value(&chart->heap, interval.highest_bytes);
		add_value(&chart->resident, interval.highest_resident_bytes);
	}
}

static void print_row(struct page *page, const struct series *series, enum ink ink,
		      unsigned int row, unsigned int rows)
{
	char line[MAX_CHART_WIDTH * sizeof("█")] = "", *end = line;

	for (size_t i = 0; i < series->count; i++)
		end = stpcpy(end, page_level(page, series->values[i], series->highest, row, rows));
	while (end > line && end[-1] == ' ')
		*--end = '\0';
	page_put(page, ink, "%s", line);
	page_end_line(page);
}

static void print_sparkline(struct page *page, const char *title, const struct series *series,
			    enum ink ink)
{
	if (!series->highest)
		return;
	page_put(page, INK_PLAIN, "%-*s", SPARKLINE_COLUMN, title);
	print_row(page, series, ink, 0, 1);
}

static size_t width_after(const struct page *page, size_t column)
{
	return MAX(page->width, column) - column;
}

void text_print_sparklines(struct printer *printer)
{
	struct page *page = printer->page;
	struct chart chart;

	sample_chart(&chart, printer->findings->replay,
		     MIN(width_after(page, SPARKLINE_COLUMN), 60));
	page_end_line(page);
	print_sparkline(page, "Heap over time", &chart.heap, INK_SOURCE);
	print_sparkline(page, "RSS over time", &chart.resident, INK_FAINT);
}

static void print_area(struct page *page, const struct series *series, enum ink ink,
		       unsigned int rows)
{
	for (unsigned int row = rows; row-- > 0;) {
		uint64_t top =
			row + 1 == rows ? series->highest : series->highest / rows * (row + 1);

		page_put(page, INK_PLAIN, "%*s ", CHART_COLUMN - 2,
			 row % 2 ? units_bytes(top).text : "");
		page_put(page, INK_FAINT, "%s", page_glyph(page, "│", "|"));
		print_row(page, series, ink, row, rows);
	}
}

static void print_time_axis(struct page *page, const struct chart *chart)
{
	struct quantity middle =
		units_duration(chart->from_ns + (chart->to_ns - chart->from_ns) / 2);
	struct quantity end = units_duration(chart->to_ns);
	size_t width = chart->heap.count;

	page_pad_to(page, CHART_COLUMN);
	page_put(page, INK_FAINT, "%s", chart->from_ns ? units_duration(chart->from_ns).text : "0");
	page_pad_to(page, CHART_COLUMN + width / 2 - strlen(middle.text) / 2);
	page_put(page, INK_FAINT, " %s", middle.text);
	page_pad_to(page, CHART_COLUMN + width - MIN(width, strlen(end.text) + 1));
	page_put(page, INK_FAINT, " %s", end.text);
	page_end_line(page);
}

void text_print_timeline(struct printer *printer)
{
	struct page *page = printer->page;
	struct chart chart;

	sample_chart(&chart, printer->findings->replay, width_after(page, CHART_COLUMN));
	page_heading(page, "Heap over time");
	print_area(page, &chart.heap, INK_SOURCE, HEAP_ROWS);
	if (chart.resident.highest) {
		page_heading(page, "Resident memory (RSS)");
		print_area(page, &chart.resident, INK_FAINT, RESIDENT_ROWS);
	}
	print_time_axis(page, &chart);
}

static void print_bin(struct page *page, const char *limit, const struct histogram_bin *bin,
		      uint64_t all_blocks, uint64_t most_blocks)
{
	size_t width = MIN(width_after(page, BAR_COLUMN), (size_t)MAX_BAR_WIDTH);
	size_t length = ceil((double)bin->blocks / most_blocks * width);
	char bar[(MAX_BAR_WIDTH + 1) * sizeof("█")] = "", *end = bar;

	while (length--)
		end = stpcpy(end, page_glyph(page, "█", "#"));
	page_put(page, bin->blocks ? INK_PLAIN : INK_FAINT, "%12s %14s %5s %12s", limit,
		 units_count(bin->blocks).text, page_percent(bin->blocks, all_blocks).text,
		 units_bytes(bin->bytes).text);
	if (*bar)
		page_put(page, INK_SOURCE, "  %s", bar);
	page_end_line(page);
}

/* Bins are taken `stride` at a time. Those up to `lowest` make one row. */
static void print_histogram(struct page *page, const struct histogram *histogram,
			    struct quantity (*spell)(uint64_t), unsigned int lowest,
			    unsigned int stride)
{
	struct histogram merged = { 0 };
	uint64_t all = 0, most = 0;
	unsigned int first = HISTOGRAM_BINS, last = 0;

	for (unsigned int i = 0; i < HISTOGRAM_BINS; i++) {
		unsigned int to = roundup(MAX(i, lowest), stride);

		if (!histogram->bins[i].blocks)
			continue;
		merged.bins[to].blocks += histogram->bins[i].blocks;
		merged.bins[to].bytes += histogram->bins[i].bytes;
		all += histogram->bins[i].blocks;
		most = MAX(most, merged.bins[to].blocks);
		first = MIN(first, to);
		last = to;
	}
	if (!all) {
		text_print_none(page);
		return;
	}
	page_put(page, INK_FAINT, "%12s %14s %5s %12s", "Up to", "Blocks", "", "Bytes");
	page_end_line(page);
	for (unsigned int i = first; i <= last; i += stride)
		print_bin(page, spell(histogram_limit(i)).text, &merged.bins[i], all, most);
}

void text_print_sizes(struct printer *printer)
{
	page_heading(printer->page, "Sizes asked for");
	print_histogram(printer->page, &replay_overview(printer->findings->replay)->sizes,
			units_bytes, histogram_bin_of(8), 1);
}

void text_print_lifetimes(struct printer *printer)
{
	page_heading(printer->page,
		     "Lifetimes of the blocks that were freed, as slowed by tracing");
	print_histogram(printer->page, &replay_overview(printer->findings->replay)->lifetimes,
			units_duration, histogram_bin_of(NS_PER_US), 2);
}

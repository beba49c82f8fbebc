// SPDX-License-Identifier: GPL-2.0-only
/* The views that point out behaviour: sites that keep growing, and buffers grown step by step. */
#include "output/text_printer.h"
#include "util/macros.h"

enum {
	TREND_WIDTH = 16
};

static void print_site_and_callers(struct printer *printer, const char *amount, uint32_t stack)
{
	struct page *page = printer->page;

	page_put(page, INK_PLAIN, "%*s  ", SITE_COLUMN - 2, amount);
	text_put_stack(printer, stack);
	page_end_line(page);
	page_pad_to(page, SITE_COLUMN);
}

static void print_trend(struct printer *printer, const struct trend *trend, size_t sample_count)
{
	struct page *page = printer->page;
	uint64_t highest = 0;
	struct phrase gain;

	snprintf(gain.text, sizeof(gain.text), "+%s", units_bytes(trend->gained_bytes).text);
	print_site_and_callers(printer, gain.text, trend->stack);
	for (size_t i = 0; i < sample_count; i++)
		highest = MAX(highest, trend->samples[i]);
	for (size_t i = 0; i < TREND_WIDTH; i++)
		page_put(page, trend->rising ? INK_WARNING : INK_FAINT, "%s",
			 page_level(page,
				    trend->samples[i * (sample_count - 1) / (TREND_WIDTH - 1)],
				    highest, 0, 1));
	if (trend->rising)
		page_put(page, INK_PLAIN, "  gaining %s a second",
			 units_bytes(trend->bytes_per_second).text);
	else
		page_put(page, INK_FAINT, "  level since %s",
			 units_duration(trend->level_since_ns).text);
	page_end_line(page);
}

static void print_trends(struct printer *printer, bool rising)
{
	const struct trend_list *trends = &printer->findings->trends;
	size_t count = 0;

	for (size_t i = 0; i < trends->count; i++)
		if (trends->items[i].rising == rising && count++ < printer->top)
			print_trend(printer, &trends->items[i], trends->sample_count);
	if (!count)
		text_print_none(printer->page);
	text_print_rest(printer->page, count - MIN(count, printer->top), "more site");
}

void text_print_growing(struct printer *printer)
{
	text_print_sparklines(printer);
	page_heading(printer->page, "Still growing");
	print_trends(printer, true);
	page_heading(printer->page, "Levelled off, as a cache does");
	print_trends(printer, false);
}

void text_print_reallocs(struct printer *printer)
{
	const struct chain_list *chains = &printer->findings->chains;
	size_t count = MIN(chains->count, printer->top);
	struct page *page = printer->page;

	printer->reallocs_shown = true;
	page_heading(page, "Buffers grown step by step: reserving the final size saves each step");
	for (size_t i = 0; i < count; i++) {
		const struct chain *chain = &chains->items[i];

		print_site_and_callers(printer, page_counted(chain->steps, "step").text,
				       chain->stack);
		page_wrap(page, INK_FAINT, "%s grew to at most %s, outgrowing %s on the way",
			  page_counted(chain->buffers, "buffer").text,
			  units_bytes(chain->largest).text,
			  units_bytes(chain->outgrown_bytes).text);
	}
	if (!count)
		text_print_none(page);
	text_print_rest(page, chains->count - count, "more site");
}

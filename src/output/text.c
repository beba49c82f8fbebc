// SPDX-License-Identifier: GPL-2.0-only
#include "output/text_printer.h"

const struct text_view text_views[] = {
	{ "overview", text_print_overview, .needs_chains = true },
	{ "stacks", text_print_stacks, .default_top = 5 },
	{ "top-down", text_print_top_down, .default_top = 40 },
	{ "bottom-up", text_print_bottom_up, .default_top = 40 },
	{ "function", text_print_functions, .default_top = 20 },
	{ "line", text_print_lines, .default_top = 20 },
	{ "module", text_print_modules, .default_top = 20 },
	{ "thread", text_print_threads, .default_top = 20 },
	{ "process", text_print_processes, .default_top = 20 },
	{ "timeline", .print = text_print_timeline },
	{ "sizes", .print = text_print_sizes },
	{ "lifetimes", .print = text_print_lifetimes },
	{ "growing", text_print_growing, .default_top = 5, .needs_trends = true },
	{ "reallocs", text_print_reallocs, .default_top = 10, .needs_chains = true },
	{ 0 },
};

static int copy_unsuppressed(struct printer *printer)
{
	const struct site_list *all = &printer->findings->sites;

	for (size_t i = 0; i < all->count; i++) {
		struct site site = all->items[i];

		if (site.suppressed)
			site.totals.unfreed_bytes = site.totals.unfreed_blocks = 0;
		if (vector_push(&printer->sites, site))
			return -ENOMEM;
	}
	return 0;
}

int text_write_report(struct page *page, const struct findings *findings,
		      const struct text_options *options)
{
	struct printer printer = {
		.page = page,
		.findings = findings,
		.by = options->by,
		.by_given = options->by_given,
		.top = options->top ?: options->view->default_top,
	};

	page->failed |= copy_unsuppressed(&printer) < 0;
	text_print_summary(&printer);
	if (printer.sites.count || options->view->print == text_print_processes)
		options->view->print(&printer);
	text_print_suppressions(&printer);
	text_print_hints(&printer);
	vector_fini(&printer.sites);
	return page->failed ? -ENOMEM : 0;
}

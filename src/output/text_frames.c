// SPDX-License-Identifier: GPL-2.0-only
/* The pieces that rows are made of: amounts, sites and their callers. */
#include <string.h>

#include "output/text_printer.h"

struct quantity text_amount(enum figure figure, uint64_t value)
{
	return figure_is_size(figure) ? units_bytes(value) : units_count(value);
}

const char *text_figure_title(enum figure figure)
{
	static const char *const titles[FIGURE_KINDS] = {
		[FIGURE_PEAK] = "Live at the peak",
		[FIGURE_UNFREED] = "Unfreed at the end",
		[FIGURE_ALLOCATIONS] = "Allocations",
		[FIGURE_BYTES] = "Bytes allocated",
		[FIGURE_TEMPORARY] = "Temporary allocations",
	};

	return titles[figure];
}

void text_put_share(struct page *page, enum figure figure, uint64_t part, uint64_t whole)
{
	page_put(page, INK_PLAIN, "%12s", text_amount(figure, part).text);
	page_put(page, INK_FAINT, " %4s", page_percent(part, whole).text);
	page_put(page, INK_PLAIN, "  ");
}

void text_put_label(struct printer *printer, uint32_t label, enum grain grain)
{
	const struct label *shown = naming_label(printer->findings->naming, label);
	const char *place = grain == GRAIN_LINE && *shown->source ? shown->source : shown->module;
	struct page *page = printer->page;

	if (grain == GRAIN_MODULE) {
		page_put_name(page, INK_STRONG, *place ? place : "[unknown]", 0);
		return;
	}
	if (shown->unnamed && !printer->unnamed_site)
		printer->unnamed_site = shown;
	if (shown->unnamed && place == shown->module)
		place = "";
	page_put_name(page, INK_STRONG, shown->name, page_width_of(place) + 2);
	if (*place) {
		page_put(page, INK_PLAIN, "  ");
		page_put(page, INK_SOURCE, "%s", place);
	}
}

static bool find_path(struct printer *printer, uint32_t stack, struct path *path)
{
	bool found = naming_path(printer->findings->naming, stack, path) == 0;

	printer->page->failed |= !found;
	return found;
}

void text_put_site(struct printer *printer, uint32_t stack)
{
	CLEANUP(vector_fini) struct path path = { 0 };
	struct page *page = printer->page;

	if (!find_path(printer, stack, &path))
		return;
	text_put_label(printer, path.labels.items[0], GRAIN_LINE);

	const struct label *via = naming_label(printer->findings->naming, path.via);

	if (path.via && !via->unnamed &&
	    page_width_of(via->name) + strlen("  via ") <= page_room(page))
		page_put(page, INK_FAINT, "  via %s", via->name);
}

bool text_put_caller(struct printer *printer, uint32_t label, const char *share)
{
	const struct label *caller = naming_label(printer->findings->naming, label);
	struct page *page = printer->page;
	const char *arrow = page_glyph(page, "←", "<-");
	bool starts_line = page->column <= SITE_COLUMN;
	size_t needed = page_width_of(arrow) + page_width_of(caller->name) + 3 +
			(*share ? strlen(share) + 3 : 0);
	size_t source_width = *caller->source ? page_width_of(caller->source) + 1 : 0;

	if (!starts_line && needed > page_room(page))
		return false;

	bool with_source =
		source_width && (starts_line || needed + source_width <= page_room(page));

	page_pad_to(page, starts_line ? SITE_COLUMN : page->column + 2);
	page_put(page, INK_FAINT, "%s ", arrow);
	page_put_name(page, INK_PLAIN, caller->name, starts_line ? source_width : 0);
	if (with_source)
		page_put(page, INK_FAINT, " %s", caller->source);
	if (*share)
		page_put(page, INK_FAINT, " (%s)", share);
	return true;
}

void text_put_callers(struct printer *printer, uint32_t stack)
{
	CLEANUP(vector_fini) struct path path = { 0 };

	if (!find_path(printer, stack, &path))
		return;
	for (size_t i = 1; i < path.labels.count; i++)
		if (!text_put_caller(printer, path.labels.items[i], ""))
			break;
}

void text_print_rest(struct page *page, size_t count, const char *noun)
{
	if (!count)
		return;
	page_pad_to(page, SITE_COLUMN);
	page_put(page, INK_FAINT, "and %s: see --top", page_counted(count, noun).text);
	page_end_line(page);
}

void text_print_none(struct page *page)
{
	page_put(page, INK_FAINT, "%12s", "none");
	page_end_line(page);
}

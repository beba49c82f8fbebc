// SPDX-License-Identifier: GPL-2.0-only
/* The pieces that rows are made of: amounts, sites and their callers. */
#include <string.h>

#include "output/text_printer.h"
#include "util/macros.h"
#include "util/text.h"

enum {
	SHOWN_AS_ALL_PERCENT = 95
};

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
	page_put(page, INK_PLAIN, "%12s", figure_amount(figure, part).text);
	page_put(page, INK_FAINT, " %4s", page_percent(part, whole).text);
	page_put(page, INK_PLAIN, "  ");
}

static void put_name_and_place(struct printer *printer, const struct label *label,
			       const char *place)
{
	struct page *page = printer->page;

	if (label->unnamed && !label->folded && !printer->unnamed_site)
		printer->unnamed_site = label;
	page_put_name(page, INK_STRONG, label->name, page_width_of(place) + 2);
	if (*place) {
		page_put(page, INK_PLAIN, "  ");
		page_put(page, INK_SOURCE, "%s", place);
	}
}

void text_put_label(struct printer *printer, uint32_t label, enum grain grain)
{
	const struct label *shown = naming_label(printer->findings->naming, label);

	if (grain == GRAIN_MODULE)
		page_put_name(printer->page, INK_STRONG,
			      *shown->module ? shown->module : "[unknown]", 0);
	else
		put_name_and_place(printer, shown, grain == GRAIN_LINE ? shown->source : "");
}

/* `std::vector<...>::push_back<int>` becomes `vector::push_back`. */
static struct phrase last_two_words(const char *name)
{
	struct phrase words = { 0 };
	size_t length = 0, last_word = 0, depth = 0;

	for (; *name && length + 1 < sizeof(words.text); name++) {
		bool in_operator = text_starts_with(words.text + last_word, "operator");

		if (in_operator && text_starts_with(name, " <"))
			break;
		if (!in_operator && (*name == '<' || depth)) {
			depth += (*name == '<') - (*name == '>');
			continue;
		}
		words.text[length++] = *name;
		if (text_ends_with(words.text, "::")) {
			length -= last_word;
			memmove(words.text, words.text + last_word, length);
			last_word = length;
		}
		memset(words.text + length, 0, sizeof(words.text) - length);
	}
	return words;
}

void text_put_site(struct printer *printer, uint32_t stack)
{
	const struct naming *naming = printer->findings->naming;
	struct site_name site = naming_site(naming, stack);
	const struct label *via = naming_label(naming, site.via);
	struct phrase words = last_two_words(via->name);
	/* After a bare address, the room is better spent on a caller than on a wrapper. */
	bool telling = via->folded || !naming_label(naming, site.label)->unnamed;
	struct page *page = printer->page;

	text_put_label(printer, site.label, GRAIN_LINE);
	if (site.via && telling && !via->unnamed &&
	    page_width_of(words.text) + strlen("  via ") <= page_room(page))
		page_put(page, INK_FAINT, "  via %s", words.text);
}

/* Says whether it fitted. The first on a line of its own always does. */
static bool put_caller(struct page *page, const struct label *caller, bool after_gap,
		       const char *share)
{
	const char *arrow =
		after_gap ? page_glyph(page, "← … ", "<- ... ") : page_glyph(page, "← ", "<- ");
	bool starts_line = page->column <= SITE_COLUMN;
	size_t needed = 2 + page_width_of(arrow) + page_width_of(caller->name) +
			(*share ? strlen(share) + 3 : 0);
	size_t source_width = *caller->source ? page_width_of(caller->source) + 1 : 0;

	if (!starts_line && needed > page_room(page))
		return false;

	bool with_source =
		source_width && (starts_line || needed + source_width <= page_room(page));

	page_pad_to(page, starts_line ? SITE_COLUMN : page->column + 2);
	page_put(page, INK_FAINT, "%s", arrow);
	page_put_name(page, INK_PLAIN, caller->name, starts_line ? source_width : 0);
	if (with_source)
		page_put(page, INK_FAINT, " %s", caller->source);
	if (*share)
		page_put(page, INK_FAINT, " (%s)", share);
	return true;
}

/* Addresses give way to a name further out, and a function's calls of itself are not repeated. */
static size_t next_worth_showing(const struct naming *naming, const struct callers *callers,
				 size_t from)
{
	uint32_t callee = naming_label(naming, callers->labels[from - 1])->keys[GRAIN_FUNCTION];

	for (size_t i = from; i < callers->count; i++) {
		const struct label *label = naming_label(naming, callers->labels[i]);

		if (!label->unnamed && label->keys[GRAIN_FUNCTION] != callee)
			return i;
	}
	return from;
}

void text_put_callers(struct printer *printer, const struct callers *callers)
{
	const struct naming *naming = printer->findings->naming;
	const uint64_t *amounts = callers->amounts;
	uint64_t last_told = amounts[0];

	for (size_t from = 1, at; from < callers->count; from = at + 1) {
		at = next_worth_showing(naming, callers, from);

		bool divides = 100.0 * amounts[at] < (double)SHOWN_AS_ALL_PERCENT * last_told;

		if (!put_caller(printer->page, naming_label(naming, callers->labels[at]), at > from,
				divides ? page_percent(amounts[at], amounts[0]).text : ""))
			return;
		if (divides)
			last_told = amounts[at];
	}
}

void text_put_stack(struct printer *printer, uint32_t stack)
{
	CLEANUP(vector_fini) struct path path = { 0 };
	struct callers callers = { 0 };

	if (naming_path(printer->findings->naming, stack, &path)) {
		printer->page->failed = true;
		return;
	}
	callers.count = MIN(path.labels.count, (size_t)CALLERS_FOLLOWED);
	memcpy(callers.labels, path.labels.items, callers.count * sizeof(*callers.labels));
	text_put_site(printer, stack);
	text_put_callers(printer, &callers);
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

// SPDX-License-Identifier: GPL-2.0-only
#include "output/text_page.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>
#include <unistr.h>
#include <uniwidth.h>

#include "util/cleanup.h"
#include "util/macros.h"
#include "util/text.h"

enum {
	SHORTEST_NAME = 20
};

static const char *const ink_codes[] = {
	[INK_STRONG] = "1", [INK_FAINT] = "2",	  [INK_SOURCE] = "36",
	[INK_GOOD] = "32",  [INK_WARNING] = "33", [INK_BAD] = "1;31",
};

static size_t width_of_part(const char *text, size_t size)
{
	return u8_width((const uint8_t *)text, size, "UTF-8");
}

size_t page_width_of(const char *text)
{
	return width_of_part(text, strlen(text));
}

size_t page_room(const struct page *page)
{
	return page->width - MIN(page->column, page->width);
}

/* How many bytes of whole characters fit in so many columns. */
static size_t bytes_within(const char *text, size_t columns)
{
	size_t size = 0, used = 0;

	for (int length; (length = u8_strmblen((const uint8_t *)text + size)) > 0; size += length) {
		used += width_of_part(text + size, length);
		if (used > columns)
			break;
	}
	return size;
}

static const char *ellipsis(const struct page *page)
{
	return page_glyph(page, "…", "~");
}

static void emit(struct page *page, enum ink ink, const char *text, size_t size)
{
	size_t width = width_of_part(text, size), room = page_room(page);
	bool cut = page->clip && width > room, inked = page->colour && ink != INK_PLAIN;

	if (!size || (cut && !room))
		return;
	if (inked)
		fprintf(page->out, "\033[%sm", ink_codes[ink]);
	fwrite(text, 1, cut ? bytes_within(text, room - 1) : size, page->out);
	if (cut)
		fputs(ellipsis(page), page->out);
	if (inked)
		fputs("\033[0m", page->out);
	page->column += width;
}

static char *format_printable(struct page *page, const char *format, va_list args)
{
	char *raw, *text = NULL;

	if (vasprintf(&raw, format, args) >= 0) {
		text = text_printable(raw);
		free(raw);
	}
	page->failed |= !text;
	return text;
}

/* The variable arguments after `format`, as printable text to free; NULL without memory. */
#define FORMATTED(page, format)                                      \
	({                                                           \
		va_list args_;                                       \
		va_start(args_, format);                             \
		char *text_ = format_printable(page, format, args_); \
		va_end(args_);                                       \
		text_;                                               \
	})

void page_put(struct page *page, enum ink ink, const char *format, ...)
{
	CLEANUP(free) char *text = FORMATTED(page, format);

	if (text)
		emit(page, ink, text, strlen(text));
}

static void wrap(struct page *page, enum ink ink, const char *text)
{
	size_t indent = page->column;

	while (text && page->clip && page_room(page) && page_width_of(text) > page_room(page)) {
		size_t size = bytes_within(text, page_room(page));
		const char *space = memrchr(text, ' ', size + 1);

		size = space ? (size_t)(space - text) : size;
		if (!size)
			break;
		emit(page, ink, text, size);
		text += size + (space != NULL);
		page_end_line(page);
		page_pad_to(page, indent);
	}
	if (text)
		emit(page, ink, text, strlen(text));
	page_end_line(page);
}

void page_wrap(struct page *page, enum ink ink, const char *format, ...)
{
	CLEANUP(free) char *text = FORMATTED(page, format);

	wrap(page, ink, text);
}

void page_heading(struct page *page, const char *format, ...)
{
	CLEANUP(free) char *text = FORMATTED(page, format);

	page_end_line(page);
	wrap(page, INK_STRONG, text);
}

void page_put_name(struct page *page, enum ink ink, const char *name, size_t spare)
{
	size_t room = MAX(page_room(page), spare + SHORTEST_NAME) - spare;
	size_t width = page_width_of(name);

	if (page->clip && width > room)
		page_put(page, ink, "%s%s", ellipsis(page),
			 name + bytes_within(name, width - room + 1));
	else
		page_put(page, ink, "%s", name);
}

void page_pad_to(struct page *page, size_t column)
{
	if (column > page->column)
		page_put(page, INK_PLAIN, "%*s", (int)(column - page->column), "");
}

void page_end_line(struct page *page)
{
	fputc('\n', page->out);
	page->column = 0;
}

const char *page_level(const struct page *page, uint64_t value, uint64_t highest, unsigned int row,
		       unsigned int rows)
{
	static const char *const blocks[] = { " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	static const char *const marks[] = { " ", "_", ".", "-", ":", "=", "+", "*", "#" };
	const int full = ARRAY_SIZE(blocks) - 1;
	int eighths = value ? MAX(lround((double)value / highest * rows * full), 1) : 0;
	int level = MIN(MAX(eighths - (int)row * full, 0), full);

	return page_glyph(page, blocks[level], marks[level]);
}

struct quantity page_percent(uint64_t part, uint64_t whole)
{
	struct quantity result;
	double percent = whole ? round(100.0 * part / whole) : 0;

	if (part && percent < 1)
		return (struct quantity){ "<1%" };
	if (part < whole && percent > 99)
		return (struct quantity){ ">99%" };
	snprintf(result.text, sizeof(result.text), "%.0f%%", percent);
	return result;
}

struct phrase page_counted(uint64_t count, const char *noun)
{
	struct phrase phrase;
	const char *plural = text_ends_with(noun, "s") ? "es" : "s";

	snprintf(phrase.text, sizeof(phrase.text), "%s %s%s", units_count(count).text, noun,
		 count == 1 ? "" : plural);
	return phrase;
}

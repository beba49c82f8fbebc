// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_OUTPUT_TEXT_PAGE_H
#define MEMPROBE_OUTPUT_TEXT_PAGE_H

/* Lines of text for a terminal or a pipe: width, colour and the characters that draw. */

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "util/error.h"
#include "util/units.h"

enum ink {
	INK_PLAIN,
	INK_STRONG,
	INK_FAINT,
	INK_SOURCE,
	INK_GOOD,
	INK_WARNING,
	INK_BAD,
};

struct page {
	FILE *out;
	size_t width;
	bool clip; /* cut lines at the width; otherwise only what is optional gives way to it */
	bool colour;
	bool unicode;
	size_t column;
	bool failed; /* memory ran out */
};

/* Continues the line. Untrusted bytes are escaped. */
void page_put(struct page *page, enum ink ink, const char *format, ...) PRINTF_LIKE(3);

/* The same, wrapping between words to lines that start at the present column; ends the line. */
void page_wrap(struct page *page, enum ink ink, const char *format, ...) PRINTF_LIKE(3);

/* Continues with a name. If lines are cut, its start gives way to leave `spare` columns. */
void page_put_name(struct page *page, enum ink ink, const char *name, size_t spare);

void page_pad_to(struct page *page, size_t column);
void page_end_line(struct page *page);

/* After a blank line. */
void page_heading(struct page *page, const char *format, ...) PRINTF_LIKE(2);

/* Columns left on the line. */
size_t page_room(const struct page *page);

/* Columns that printable text takes. */
size_t page_width_of(const char *text);

static inline const char *page_glyph(const struct page *page, const char *unicode,
				     const char *ascii)
{
	return page->unicode ? unicode : ascii;
}

/* One column of a chart `rows` high, at a row counted from the bottom. Only zero is blank. */
const char *page_level(const struct page *page, uint64_t value, uint64_t highest, unsigned int row,
		       unsigned int rows);

/* "42%"; "<1%" and ">99%" keep 0% and 100% for none and all. */
struct quantity page_percent(uint64_t part, uint64_t whole);

/* "1 block", "1,024 blocks". */
struct phrase {
	char text[64];
} page_counted(uint64_t count, const char *noun);

#endif

// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_OUTPUT_TERMINAL_H
#define MEMPROBE_OUTPUT_TERMINAL_H

/* The full screen, through ncurses. There is one, so its state is the library's. */

#include "output/text_page.h"

/* Keys other than characters. */
enum terminal_key {
	TERMINAL_NO_KEY = -1,
	TERMINAL_ENTER = '\n',
	TERMINAL_ESCAPE = 27,
	TERMINAL_UP = 256,
	TERMINAL_DOWN,
	TERMINAL_LEFT,
	TERMINAL_RIGHT,
	TERMINAL_PAGE_UP,
	TERMINAL_PAGE_DOWN,
	TERMINAL_HOME,
	TERMINAL_END,
	TERMINAL_RESIZED,
	TERMINAL_GONE,
};

/* Takes over the terminal until terminal_close or a crash. `keys` may be NULL for none. */
int terminal_open(FILE *screen, FILE *keys, struct error *err);

/* Does nothing unless it is open. */
void terminal_close(void);

/* A character or a terminal_key. Never waits. */
int terminal_key(void);

int terminal_rows(void);
int terminal_columns(void);

/* A picture is drawn between these two. */
void terminal_begin(void);
void terminal_show(void);

/* Moves to a row's start; `highlighted` holds for the whole row. */
void terminal_row(int row, bool highlighted);

/* Continues the row, as far as it goes. Untrusted bytes are escaped. */
void terminal_put(enum ink ink, const char *format, ...) PRINTF_LIKE(2);

#endif

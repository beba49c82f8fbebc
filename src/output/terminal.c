// SPDX-License-Identifier: GPL-2.0-only
#include "output/terminal.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <unistr.h>
#include <wchar.h>

#include "util/cleanup.h"
#include "util/macros.h"
#include "util/text.h"

enum {
	ESCAPE_DELAY_MS = 25,
	CONTROL_L = 12,
};

static const int crashes[] = { SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL };

static struct {
	SCREEN *screen;
	int fd;
	bool has_keys;
	struct sigaction before_crash[ARRAY_SIZE(crashes)];
	bool colour;
	attr_t row_attributes;
	int row;
	int column;
} terminal;

static void restore_crash_actions(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(crashes); i++)
		sigaction(crashes[i], &terminal.before_crash[i], NULL);
}

/* endwin is not safe in a handler, but nothing is left to lose. */
static void crash(int signal_number)
{
	restore_crash_actions();
	endwin(); /* NOLINT(bugprone-signal-handler) */
	raise(signal_number);
}

static void choose_colours(void)
{
	terminal.colour = has_colors() && !*(getenv("NO_COLOR") ?: "") && start_color() == OK &&
			  use_default_colors() == OK;
	if (!terminal.colour)
		return;
	init_pair(INK_SOURCE, COLOR_CYAN, -1);
	init_pair(INK_GOOD, COLOR_GREEN, -1);
	init_pair(INK_WARNING, COLOR_YELLOW, -1);
	init_pair(INK_BAD, COLOR_RED, -1);
}

int terminal_open(FILE *screen, FILE *keys, struct error *err)
{
	sigset_t resize;

	/* The size is polled instead, so that no system call of the capture is interrupted. */
	sigemptyset(&resize);
	sigaddset(&resize, SIGWINCH);
	sigprocmask(SIG_BLOCK, &resize, NULL);
	terminal.fd = fileno(screen);
	terminal.has_keys = keys;
	terminal.screen = newterm(NULL, screen, keys ?: screen);
	if (!terminal.screen || !tigetstr("cup")) {
		if (terminal.screen)
			endwin();
		terminal.screen = NULL;
		error_explain(err, ENOTTY, "cannot draw on a terminal of type '%s'",
			      getenv("TERM") ?: "");
		return error_remedy(err, "set TERM to its type, such as xterm");
	}
	for (size_t i = 0; i < ARRAY_SIZE(crashes); i++)
		sigaction(crashes[i], &(struct sigaction){ .sa_handler = crash },
			  &terminal.before_crash[i]);
	cbreak();
	noecho();
	curs_set(0);
	typeahead(-1);
	keypad(stdscr, true);
	nodelay(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	choose_colours();
	return 0;
}

void terminal_close(void)
{
	if (!terminal.screen)
		return;
	endwin();
	restore_crash_actions();
	delscreen(TAKE(terminal.screen));
}

int terminal_key(void)
{
	static const int names[][2] = {
		{ ERR, TERMINAL_NO_KEY },	  { KEY_ENTER, TERMINAL_ENTER },
		{ KEY_UP, TERMINAL_UP },	  { KEY_DOWN, TERMINAL_DOWN },
		{ KEY_LEFT, TERMINAL_LEFT },	  { KEY_RIGHT, TERMINAL_RIGHT },
		{ KEY_PPAGE, TERMINAL_PAGE_UP },  { KEY_NPAGE, TERMINAL_PAGE_DOWN },
		{ KEY_HOME, TERMINAL_HOME },	  { KEY_END, TERMINAL_END },
		{ KEY_RESIZE, TERMINAL_RESIZED }, { KEY_BACKSPACE, TERMINAL_ESCAPE },
	};
	struct winsize size;

	if (ioctl(terminal.fd, TIOCGWINSZ, &size))
		return TERMINAL_GONE;
	if (size.ws_row && size.ws_col && is_term_resized(size.ws_row, size.ws_col) &&
	    resize_term(size.ws_row, size.ws_col) == OK) {
		clearok(curscr, true);
		return TERMINAL_RESIZED;
	}

	int key = terminal.has_keys ? getch() : ERR;

	if (key == CONTROL_L)
		clearok(curscr, true);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (key == names[i][0])
			return names[i][1];
	return key < TERMINAL_UP ? key : 0;
}

int terminal_rows(void)
{
	return LINES;
}

int terminal_columns(void)
{
	return COLS;
}

void terminal_begin(void)
{
	erase();
}

void terminal_show(void)
{
	refresh();
}

void terminal_row(int row, bool highlighted)
{
	terminal.row = row;
	terminal.column = 0;
	terminal.row_attributes = highlighted ? A_REVERSE : A_NORMAL;
	mvhline(row, 0, ' ' | terminal.row_attributes, COLS);
}

static attr_t attributes_of(enum ink ink)
{
	attr_t weight = ink == INK_STRONG || ink == INK_BAD ? A_BOLD : A_NORMAL;

	if (terminal.row_attributes)
		return terminal.row_attributes | weight;
	if (ink == INK_FAINT)
		return A_DIM;
	return weight | (terminal.colour && ink >= INK_SOURCE ? COLOR_PAIR(ink) : 0);
}

void terminal_put(enum ink ink, const char *format, ...)
{
	char bytes[4096];
	va_list args;

	va_start(args, format);
	vsnprintf(bytes, sizeof(bytes), format, args);
	va_end(args);

	CLEANUP(free) char *text = text_printable(bytes);
	ucs4_t character;

	attrset(attributes_of(ink));
	for (const uint8_t *at = (const uint8_t *)(text ?: ""); (at = u8_next(&character, at));) {
		wchar_t shown = wcwidth(character) < 0 ? L'?' : (wchar_t)character;

		if (terminal.column + wcwidth(shown) <= COLS)
			mvaddnwstr(terminal.row, terminal.column, &shown, 1);
		terminal.column += wcwidth(shown);
	}
	attrset(A_NORMAL);
}

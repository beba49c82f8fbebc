// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_CLI_CLI_H
#define MEMPROBE_CLI_CLI_H

/* What every command shares: its row in the dispatch table, and the way it speaks on stderr. */

#include "util/error.h"

enum exit_status {
	STATUS_OK = 0,
	STATUS_FAILED = 1,
	STATUS_USAGE = 2,
	STATUS_OVER_BUDGET = 3,
};

struct command {
	const char *name;
	const char *summary;
	const char *help; /* the usage line and the options */
	int (*run)(int argc, char **argv); /* argv[0] is the name; returns the exit status */
};

/* Prints "memprobe: TEXT" on stderr, escaping untrusted bytes. */
void cli_say(const char *format, ...) PRINTF_LIKE(1);

/* Prints the error and its remedy, and returns STATUS_FAILED. */
int cli_fail(const struct error *err);

/* Prints the complaint and where to find help, and returns STATUS_USAGE. */
int cli_usage_error(const struct command *command, const char *format, ...) PRINTF_LIKE(2);

/*
 * The default case of a getopt_long loop whose option string starts with ':' (after any '+').
 * Answers 'h' with the help, explains '?' and ':', and returns the exit status.
 */
int cli_other_option(const struct command *command, int option, char **argv);

/* For a command that takes --help alone. Returns -1 to go on, or else the exit status. */
int cli_expect_no_options(const struct command *command, int argc, char **argv);

#endif

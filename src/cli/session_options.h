// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_CLI_SESSION_OPTIONS_H
#define MEMPROBE_CLI_SESSION_OPTIONS_H

/* The options that `record` and `top` share. */

#include <getopt.h>

#include "cli/cli.h"
#include "cli/destination.h"

enum {
	OPTION_USER = 512,
	OPTION_DURATION,
	OPTION_MODE,
	OPTION_PROBES,
	OPTION_DEBUGINFOD,
};

#define SESSION_SHORT_OPTIONS "+:ho:p:"
/* clang-format off */
#define SESSION_LONG_OPTIONS                                      \
	{ "output", required_argument, NULL, 'o' },               \
	{ "pid", required_argument, NULL, 'p' },                  \
	{ "user", required_argument, NULL, OPTION_USER },         \
	{ "duration", required_argument, NULL, OPTION_DURATION }, \
	{ "mode", required_argument, NULL, OPTION_MODE },         \
	{ "probes", required_argument, NULL, OPTION_PROBES },     \
	{ "debuginfod", no_argument, NULL, OPTION_DEBUGINFOD },   \
	{ "help", no_argument, NULL, 'h' }
/* clang-format on */

bool is_session_option(int option);

/* These two return STATUS_OK, or STATUS_USAGE after saying what is wrong with `optarg`. */
int session_options_take(const struct command *command, int option, struct session *session,
			 struct destination_options *output);
int option_needs(const struct command *command, bool valid, const char *option, const char *what);

#endif

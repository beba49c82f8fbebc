// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_CLI_REPORT_OPTIONS_H
#define MEMPROBE_CLI_REPORT_OPTIONS_H

/* The options that `report`, `diff`, `export` and `top` share, and what they do with them. */

#include <getopt.h>

#include "cli/cli.h"
#include "output/text.h"

enum report_option {
	OPTION_JSON = 256,
	OPTION_BY,
	OPTION_TOP,
	OPTION_HEAP,
	OPTION_FROM,
	OPTION_TO,
	OPTION_OLDER_THAN,
	OPTION_SKIP,
	OPTION_NO_FOLD,
	OPTION_SYSROOT,
	OPTION_PROCESS, /* not among REPORT_LONG_OPTIONS: two recordings share no pid */
	OPTION_FIRST_OWN /* a command numbers its own from here */
};

/* clang-format off */
#define REPORT_LONG_OPTIONS \
	{ "json", no_argument, NULL, OPTION_JSON }, \
	{ "by", required_argument, NULL, OPTION_BY }, \
	{ "top", required_argument, NULL, OPTION_TOP }, \
	{ "heap", required_argument, NULL, OPTION_HEAP }, \
	{ "from", required_argument, NULL, OPTION_FROM }, \
	{ "to", required_argument, NULL, OPTION_TO }, \
	{ "older-than", required_argument, NULL, OPTION_OLDER_THAN }, \
	{ "skip", required_argument, NULL, OPTION_SKIP }, \
	{ "no-fold", no_argument, NULL, OPTION_NO_FOLD }, \
	{ "sysroot", required_argument, NULL, OPTION_SYSROOT }, \
	{ "help", no_argument, NULL, 'h' }
/* clang-format on */

enum {
	OPTIONS_GO_ON = -1 /* in place of an exit status */
};

/* All zeroes is the default. */
struct report_options {
	bool json;
	const char *sysroot;
	struct findings_options findings;
	struct text_options text;
	VECTOR(const char *) skip;
};

/* The default case of the command's getopt_long loop. Returns OPTIONS_GO_ON or an exit status. */
int report_options_take(struct report_options *options, const struct command *command, int option,
			char **argv);

/* Takes the value of the option `name`. Returns as above. */
int report_options_take_size(const struct command *command, const char *name, uint64_t *bytes);

/* Call once the replay is finished. Settles text.by if it was not given. */
int report_options_conclude(struct report_options *options, struct findings *findings,
			    struct error *err);

/* Reads a file, or the newest recording for NULL, and concludes. */
int report_options_load(struct report_options *options, const char *path, struct findings *findings,
			struct error *err);

/* Standard output, as wide and as colourful as the terminal and the environment allow. */
struct page report_page(void);

static inline void report_options_fini(struct report_options *options)
{
	vector_fini(&options->skip);
}

#endif

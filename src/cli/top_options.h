// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_CLI_TOP_OPTIONS_H
#define MEMPROBE_CLI_TOP_OPTIONS_H

#include "cli/destination.h"
#include "cli/report_options.h"

struct top_options {
	struct destination_options output; /* without a path, nothing is recorded */
	struct report_options shown;
	uint64_t duration_ns; /* 0 for no limit */
};

/* Returns OPTIONS_GO_ON or an exit status. */
int top_options_parse(int argc, char **argv, struct session *session, struct top_options *options);

#endif

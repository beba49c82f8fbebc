// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_CLI_RECORD_OPTIONS_H
#define MEMPROBE_CLI_RECORD_OPTIONS_H

#include "cli/destination.h"

/* Returns whether to go on. If not, it has said why, and `*status` is that of cli.h. */
bool record_options_parse(int argc, char **argv, struct session *session,
			  struct destination_options *output, int *status);

#endif

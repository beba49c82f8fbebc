// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_CLI_PERF_H
#define MEMPROBE_CLI_PERF_H

/* The parts of `memprobe perf`. Arguments start at perf's subcommand. */

#include <stdbool.h>

/* Whether `perf record` with these arguments would record an allocator's events. */
bool perf_record_is_ours(int argc, char **argv);

/* Returns the exit status. */
int perf_record(int argc, char **argv);

#endif

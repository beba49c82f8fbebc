// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_CLI_COMMANDS_H
#define MEMPROBE_CLI_COMMANDS_H

#include "cli/cli.h"

/* Weak: the dispatch table skips a command that is not linked in. */
#pragma weak command_record
#pragma weak command_report
#pragma weak command_diff
#pragma weak command_export
#pragma weak command_top
#pragma weak command_install
#pragma weak command_uninstall
#pragma weak command_list
#pragma weak command_doctor
#pragma weak command_perf

extern const struct command command_record;
extern const struct command command_report;
extern const struct command command_diff;
extern const struct command command_export;
extern const struct command command_top;
extern const struct command command_install;
extern const struct command command_uninstall;
extern const struct command command_list;
extern const struct command command_doctor;
extern const struct command command_perf;

#endif

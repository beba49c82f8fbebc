// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_CLI_COMMANDS_H
#define MEMPROBE_CLI_COMMANDS_H

#include "cli/cli.h"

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

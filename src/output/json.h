// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_OUTPUT_JSON_H
#define MEMPROBE_OUTPUT_JSON_H

/* The JSON of `report` and `diff`. Both return 0 or -ENOMEM; the caller checks the stream. */

#include <stdio.h>

#include "analysis/diff.h"

/* `top` limits the sites; 0 lists them all. */
int json_write_report(FILE *out, const struct findings *findings, size_t top);
int json_write_diff(FILE *out, const struct diff *diff, size_t top);

#endif

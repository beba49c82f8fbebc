// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_OUTPUT_HTML_H
#define MEMPROBE_OUTPUT_HTML_H

/* Shared by the files of the HTML report. */

#include "analysis/slices.h"
#include "output/export.h"

/* Made by the build from the files in html/. */
extern const char html_template[];
extern const char html_style[];
extern const char html_script[];

/*
 * Writes the stacks and their figures over time as the JSON that html/model.js describes. To stay
 * within its size it may halve the slices and shorten minor stacks. Returns 0 or -ENOMEM.
 */
int html_write_detail(struct export_job *job, struct slices *slices);

#endif

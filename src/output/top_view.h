// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_OUTPUT_TOP_VIEW_H
#define MEMPROBE_OUTPUT_TOP_VIEW_H

/* What `top` shows on the open terminal, and how its keys change that. */

#include "analysis/activity.h"
#include "analysis/notes.h"

enum top_pane {
	PANE_SITES,
	PANE_STACK,
	PANE_OUTPUT,
};

/* Set the first group, and zero the rest. */
struct top_view {
	struct activity *activity;
	const char *title;
	const char *state; /* "running", "ended" and the like */
	const char *output; /* the end of what the program has written; NULL if that is not ours */
	struct notes warnings;
	bool unicode;

	enum top_pane pane;
	enum gauge by;
	bool following; /* the selection stays with `selected_key`, and not on the first row */
	uint32_t selected_key;
	size_t selected_row;
	size_t first_row;
	struct reading_list stacks; /* of the selected site */
	size_t nth_stack;
	size_t first_frame;
};

void top_view_fini(struct top_view *view);

/* Takes a character or a terminal_key. The view must have been drawn since the last one. */
void top_view_press(struct top_view *view, int key);

/* Returns 0 or -ENOMEM. */
int top_view_draw(struct top_view *view);

#endif

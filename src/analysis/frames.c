// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/frames.h"

struct stack_frame frame_at(const struct catalog *catalog, const struct location *location,
			    uint32_t nth)
{
	const struct frame *frame = &catalog->frames.items[location->first_frame + nth];
	const struct module *module = catalog_module(catalog, location->module);

	return (struct stack_frame){
		.index = location->first_frame + nth,
		.function = catalog_string(catalog, frame->function),
		.file = catalog_string(catalog, frame->file),
		.module = catalog_string(catalog, module->path),
		.build_id = catalog_string(catalog, module->build_id),
		.offset = location->offset,
		.line = frame->line,
		.inlined = nth + 1 < location->frame_count,
	};
}

bool frame_walk_next(struct frame_walk *walk, struct stack_frame *frame)
{
	if (!walk->rest.depth)
		return false;
	*frame = frame_at(walk->catalog, &walk->catalog->locations.items[*walk->rest.locations],
			  walk->next_inline++);
	if (!frame->inlined) {
		walk->rest.locations++;
		walk->rest.depth--;
		walk->next_inline = 0;
	}
	return true;
}

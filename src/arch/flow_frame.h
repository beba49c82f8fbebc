// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_ARCH_FLOW_FRAME_H
#define MEMPROBE_ARCH_FLOW_FRAME_H

/* Works out from a function's machine code what its call frame information would have said. */

#include "arch/flow.h"

/* Offsets are from the stack pointer at the function's entry. */
struct flow_frame {
	unsigned int base_register; /* points into the frame, at `base_offset` */
	int64_t base_offset;
	bool return_address_saved; /* else it is still in the link register */
	int64_t return_address_offset;
	/* A bit for each preserved register that is in a slot, or that cannot be found. */
	uint64_t saved, lost;
	int64_t offsets[ARCH_MAX_DWARF_REGISTERS];
};

/* The frame before the instruction that holds `address`. False unless every path agrees on it. */
bool flow_find_frame(const struct code_reader *reader, uint64_t function, uint64_t address,
		     struct flow_frame *frame);

#endif

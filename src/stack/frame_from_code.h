// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_STACK_FRAME_FROM_CODE_H
#define MEMPROBE_STACK_FRAME_FROM_CODE_H

/*
 * Rules for code without call frame information: all of musl, and the compiler's start files,
 * through which every library's destructors run.
 */

#include "elf/mapped_elf.h"
#include "stack/frame_rule.h"
#include "stack/symbol_table.h"

/*
 * Follows the function from its first instruction, so the rule is opaque where that is not known
 * or the code leaves a doubt. Keeps its result in `rules`. NULL without memory.
 */
const struct frame_rule *frame_from_code(struct interner *rules, const struct arch *arch,
					 const struct mapped_elf *file,
					 const struct symbol_table *symbols, uint64_t address);

#endif

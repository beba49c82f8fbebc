// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_ARCH_PLACE_H
#define MEMPROBE_ARCH_PLACE_H

/* Where a word is at one instruction, and how a probe fetches it. */

#include "arch/arch.h"

enum place_kind {
	PLACE_NONE,
	PLACE_REGISTER,
	PLACE_MEMORY, /* at the register plus `offset` */
	PLACE_CONSTANT, /* `offset` itself */
};

struct place {
	enum place_kind kind;
	unsigned int dwarf_register;
	int64_t offset;
};

/* Of an integer or pointer argument at a function's entry, counted from 0. */
struct place place_of_argument(const struct arch *arch, unsigned int index);
struct place place_of_result(const struct arch *arch);
struct place place_of_stack_pointer(const struct arch *arch);

struct fetch {
	char text[40];
};

/*
 * As tracefs spells it: "%di", "+4(%sp)" or "\\0". Empty for PLACE_NONE and for a register that
 * tracefs lacks. It has no type, and the default is the kernel's word: add one of arch->word_size.
 */
struct fetch place_fetch(const struct arch *arch, struct place place);

#endif

// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_STACK_VDSO_H
#define MEMPROBE_STACK_VDSO_H

/* Copies of the code that this kernel maps into every process. NULL where there is none. */

#include "elf/mapped_elf.h"

struct mapped_elf *vdso_own(void);

/* The one for i386 programs, which holds their signal trampolines. Starts a brief child. */
struct mapped_elf *vdso_i386(void);

#endif

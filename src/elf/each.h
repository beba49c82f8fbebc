// SPDX-License-Identifier: GPL-2.0-only
/* vector_for_each for vectors that are const. */
#include "util/vector.h"

#undef vector_for_each
#define vector_for_each(item, vec)                         \
	for (typeof(*(vec)->items) *(item) = (vec)->items; \
	     (item) && (item) < (vec)->items + (vec)->count; (item)++)

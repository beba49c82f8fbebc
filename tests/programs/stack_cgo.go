// SPDX-License-Identifier: GPL-2.0-only
package main

/*
#include <stdlib.h>
void *kept;
__attribute__((noinline)) void in_c(void) { kept = malloc(1001); }
*/
import "C"

func main() {
	C.in_c()
}

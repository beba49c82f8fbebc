// SPDX-License-Identifier: GPL-2.0-only
/* Loads, calls and unloads each library in turn, and prints where it lay. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		void *library = dlopen(argv[i], RTLD_NOW);
		void (*enter)(void) = dlsym(library, "enter");

		enter();
		printf("%p\n", enter);
		dlclose(library);
	}
	return 0;
}

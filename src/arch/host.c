// SPDX-License-Identifier: GPL-2.0-only
/* What depends on the machine that memprobe runs on. */

#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "arch/arch.h"

const struct arch *arch_host(void)
{
#if defined(__x86_64__) && defined(__ILP32__)
	return &arch_x32;
#elif defined(__x86_64__)
	return &arch_x86_64;
#elif defined(__i386__)
	return &arch_i386;
#elif defined(__aarch64__)
	return &arch_aarch64;
#elif defined(__arm__)
	return &arch_arm;
#elif defined(__riscv) && __riscv_xlen == 64
	return &arch_riscv64;
#elif defined(__powerpc64__) && defined(__LITTLE_ENDIAN__)
	return &arch_ppc64le;
#elif defined(__s390x__)
	return &arch_s390x;
#else
#error "src/arch has no table for this CPU"
#endif
}

#ifdef __x86_64__
enum {
	I386_GETPID = 20,
	X32_GETPID = 0x40000000 | 39,
};

static long getpid_as(const struct arch *arch)
{
	int result = I386_GETPID;

	if (arch == &arch_x32)
		return syscall(X32_GETPID);
	__asm__ volatile("int $0x80" : "+a"(result) : : "r8", "r9", "r10", "r11", "memory");
	return result;
}

/*
 * The system call of a missing ABI may be fatal, so a child makes it. The child has no exit signal,
 * which hides it from SIGCHLD handlers and from other waits.
 */
static bool kernel_has_abi(const struct arch *arch)
{
	pid_t child = syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L);
	int status = -1;

	if (child == 0) {
		signal(SIGSEGV, _exit);
		signal(SIGSYS, _exit);
		_exit(getpid_as(arch) > 0 ? 0 : 1);
	}
	/* Probing in vain does less harm than passing over a program that runs. */
	if (child < 0)
		return true;
	while (waitpid(child, &status, __WCLONE) < 0 && errno == EINTR)
		continue;
	return status == 0;
}
#endif

bool arch_runs_here(const struct arch *arch)
{
	if (arch == arch_host())
		return true;
#ifdef __x86_64__
	if (arch == &arch_i386 || arch == &arch_x32)
		return kernel_has_abi(arch);
	return arch == &arch_x86_64;
#else
	return false;
#endif
}

/* An authentication code fills the bits above the kernel's choice of address width. */
static uint64_t aarch64_address_mask(void)
{
#ifdef __aarch64__
	register uint64_t link __asm__("x30") = (UINT64_C(1) << 55) - 1;

	__asm__("hint #7" /* xpaclri */ : "+r"(link));
	return link;
#else
	return (UINT64_C(1) << 48) - 1;
#endif
}

uint64_t arch_code_address_mask(const struct arch *arch)
{
	if (arch == &arch_aarch64)
		return aarch64_address_mask();
	if (arch == &arch_arm)
		return UINT32_MAX - 1;
	return arch->word_size == 4 ? UINT32_MAX : UINT64_MAX;
}

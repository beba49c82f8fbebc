// SPDX-License-Identifier: GPL-2.0-only
#include "stack/vdso.h"

#include <errno.h>
#include <link.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "util/file.h"

struct mapped_elf *vdso_own(void)
{
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);

	if (!header)
		return NULL;
	/* The kernel maps the whole file, which ends with its section headers. */
	return mapped_elf_from_bytes(header,
				     header->e_shoff + header->e_shnum * header->e_shentsize);
}

/*
 * Only an i386 process has that vDSO, and a traced one may be gone by the time its samples are
 * read. So this program writes its own to its standard output.
 */
struct dumper {
	Elf32_Ehdr header;
	Elf32_Phdr segment;
	Elf32_Phdr stack; /* without it, the kernel logs a warning about an executable stack */
	char code[44];
};

enum {
	DUMPER_ADDRESS = 0x8048000
};

static const struct dumper dumper = {
	.header = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS32, ELFDATA2LSB,
				 EV_CURRENT },
		    .e_type = ET_EXEC,
		    .e_machine = EM_386,
		    .e_version = EV_CURRENT,
		    .e_entry = DUMPER_ADDRESS + offsetof(struct dumper, code),
		    .e_phoff = offsetof(struct dumper, segment),
		    .e_ehsize = sizeof(Elf32_Ehdr),
		    .e_phentsize = sizeof(Elf32_Phdr),
		    .e_phnum = 2 },
	.segment = { .p_type = PT_LOAD,
		     .p_vaddr = DUMPER_ADDRESS,
		     .p_filesz = sizeof(struct dumper),
		     .p_memsz = sizeof(struct dumper),
		     .p_flags = PF_R | PF_X },
	.stack = { .p_type = PT_GNU_STACK, .p_flags = PF_R | PF_W },
	.code = "\xb1\x0c" /* mov $12, %cl: a mapped vDSO comes early in the auxiliary vector */
		"\x58" /* 1: pop %eax */
		"\x83\xf8\x21" /* cmp $AT_SYSINFO_EHDR, %eax */
		"\xe0\xfa" /* loopne 1b */
		"\x75\x13" /* jne 2f */
		"\x59" /* pop %ecx */
		"\x0f\xb7\x51\x30" /* movzwl e_shnum(%ecx), %edx */
		"\x6b\xd2\x28" /* imul $sizeof(Elf32_Shdr), %edx */
		"\x03\x51\x20" /* add e_shoff(%ecx), %edx */
		"\x6a\x01\x5b" /* push $STDOUT_FILENO; pop %ebx */
		"\x6a\x04\x58" /* push $SYS_write; pop %eax */
		"\xcd\x80" /* int $0x80 */
		"\x6a\x01\x58" /* 2: push $SYS_exit; pop %eax */
		"\xcd\x80", /* int $0x80 */
};

static void run(int program, int output)
{
	struct descriptor_path path = descriptor_path(program);
	char *arguments[] = { path.text, NULL }, *no_variables[] = { NULL };
	posix_spawn_file_actions_t actions;
	pid_t child;

	if (posix_spawn_file_actions_init(&actions))
		return;
	if (!posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) &&
	    !posix_spawn(&child, path.text, &actions, NULL, arguments, no_variables))
		TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
	posix_spawn_file_actions_destroy(&actions);
}

struct mapped_elf *vdso_i386(void)
{
	CLEANUP(close) int program = memfd_create("vdso-dumper", MFD_CLOEXEC);
	CLEANUP(close) int output = memfd_create("vdso", MFD_CLOEXEC);

	if (program < 0 || output < 0 || file_write_all(program, &dumper, sizeof(dumper)))
		return NULL;
	run(program, output);
	return mapped_elf_from_fd(output);
}

// SPDX-License-Identifier: GPL-2.0-only
#include <sys/stat.h>

#include "stack/image.h"
#include "stack/vdso.h"

#define VDSO "[vdso]"

/* A file that is rewritten keeps its inode, and becomes another image. */
struct identity {
	uint64_t device, inode, size, seconds, nanoseconds;
	uint32_t path; /* only of an image without a descriptor */
	uint32_t compat;
};

struct image_cache *image_cache_new(struct catalog *catalog, const struct image_options *options)
{
	struct image_cache *cache = calloc(1, sizeof(*cache));

	if (!cache)
		return NULL;
	cache->catalog = catalog;
	if (options)
		cache->options = *options;
	cache->anonymous = image_cache_get(cache, -1, "", 0);
	if (cache->anonymous)
		return cache;
	image_cache_free(cache);
	return NULL;
}

void image_cache_free(struct image_cache *cache)
{
	if (!cache)
		return;
	vector_for_each(image, &cache->images)
		image_free(*image);
	vector_fini(&cache->images);
	interner_fini(&cache->identities);
	interner_fini(&cache->rules);
	free(cache);
}

static int add_module(struct image *image, const char *path)
{
	struct catalog *catalog = image->cache->catalog;
	struct build_id_text build_id = { "" };
	struct module module = { 0 };
	GElf_Ehdr header;

	if (image->file && gelf_getehdr(image->file->elf, &header)) {
		module.elf_machine = header.e_machine;
		module.word_size = header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
		image->arch = arch_for_elf(module.elf_machine, module.word_size);
		build_id = build_id_text(mapped_elf_build_id(image->file->elf));
	}
	if (catalog_add_string(catalog, path, &module.path) ||
	    catalog_add_string(catalog, build_id.text, &module.build_id))
		return -ENOMEM;
	image->path = catalog_string(catalog, module.path);
	return catalog_add_module(catalog, &module, &image->module);
}

static struct image *find_image(const struct image_cache *cache, const struct identity *identity)
{
	uint32_t index;

	if (!interner_find(&cache->identities, identity, sizeof(*identity), &index))
		return NULL;
	return cache->images.items[index];
}

/* Takes the file over, whatever the outcome. */
static struct image *add_image(struct image_cache *cache, const struct identity *identity,
			       const char *path, struct mapped_elf *file)
{
	struct image *image = malloc(sizeof(*image));
	uint32_t index;

	if (!image) {
		mapped_elf_free(file);
		return NULL;
	}
	*image = (struct image){ .cache = cache,
				 .points = HASH_TABLE_OF(struct code_point),
				 .file = file };
	if (add_module(image, path) || vector_reserve(&cache->images, cache->images.count + 1) ||
	    interner_add(&cache->identities, identity, sizeof(*identity), &index)) {
		image_free(image);
		return NULL;
	}
	cache->images.items[cache->images.count++] = image;
	return image;
}

struct image *image_cache_get(struct image_cache *cache, int fd, const char *path, uint32_t pid)
{
	struct identity identity = { 0 };
	struct stat status;

	if (fd >= 0 && fstat(fd, &status) == 0)
		identity = (struct identity){ .device = status.st_dev,
					      .inode = status.st_ino,
					      .size = status.st_size,
					      .seconds = status.st_mtim.tv_sec,
					      .nanoseconds = status.st_mtim.tv_nsec };
	else if (catalog_add_string(cache->catalog, path, &identity.path))
		return NULL;

	struct image *image = find_image(cache, &identity);

	if (!image)
		image = add_image(cache, &identity, path,
				  fd < 0 && !strcmp(path, VDSO) ? vdso_own()
								: mapped_elf_from_fd(fd));
	if (image)
		image->pid = pid;
	return image;
}

uint32_t image_module(const struct image *image)
{
	return image->module;
}

struct image *image_for_mapping(struct image *image, uint64_t address)
{
	const struct identity compat = { .compat = true };

	/* Both vDSOs go by one name, and only the 32-bit one lies this low. */
	if (address > UINT32_MAX || image->arch != &arch_x86_64 || strcmp(image->path, VDSO) != 0)
		return image;
	return find_image(image->cache, &compat)
		       ?: add_image(image->cache, &compat, VDSO, vdso_i386());
}

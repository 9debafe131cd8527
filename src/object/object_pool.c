#include "object/object_pool.h"

struct file_identity file_identity_of(const struct stat *status, const struct file_root *root)
{
    return (struct file_identity){status->st_dev, status->st_ino, status->st_size, status->st_mtim,
                                  root};
}

void object_pool_deinit(struct object_pool *pool)
{
    vector_for_each(pooled, &pool->objects)
        object_destroy(pooled->object);
    vector_deinit(&pool->objects);
    hash_map_deinit(&pool->newest);
}

struct pevkit_error *object_pool_add(struct object_pool *pool, struct object *object,
                                     const struct file_identity *identity)
{
    struct pevkit_error *error =
        vector_push(&pool->objects, (struct pooled_object){.object = object});
    if (error)
        object_destroy(object);
    if (error || !identity)
        return error;
    vector_last(&pool->objects).identity = *identity;
    return hash_map_put(&pool->newest, hash_bytes(identity, sizeof *identity),
                        pool->objects.count - 1);
}

struct object *object_pool_find(const struct object_pool *pool,
                                const struct file_identity *identity)
{
    const struct hash_entry *entry =
        hash_map_find(&pool->newest, hash_bytes(identity, sizeof *identity));
    const struct pooled_object *pooled = entry ? &pool->objects.items[entry->value] : NULL;
    if (!pooled || memcmp(&pooled->identity, identity, sizeof *identity) != 0 ||
        object_has_changed(pooled->object))
        return NULL;
    return pooled->object;
}

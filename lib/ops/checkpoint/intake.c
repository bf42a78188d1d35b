#include "ops/checkpoint/intake.h"

#include <inttypes.h>

#include "common/budget.h"
#include "ops/agent.h"
#include "ops/checkpoint/census.h"
#include "ops/checkpoint/packer.h"
#include "ops/checkpoint/settings.h"
#include "ops/checkpoint/work.h"

struct intake {
    const struct sandbox *sandbox;
    struct arena arena;
    struct agent_call agent;
    struct catalog catalog;
    struct packer packer;
    struct tree_census census;
    struct budgeted_buffer *manifest;

    /* Lists of chunks. */
    struct buffer unasked;
    struct buffer offered;
    struct buffer expected; /* in the order in which their bodies will come */

    struct buffer bodies; /* the start of the next */
};

static void push(struct buffer *list, struct chunk *chunk)
{
    buffer_append(list, &chunk, sizeof(struct chunk *));
}

static struct chunk *pop(struct buffer *list)
{
    if (list->size == 0)
        return NULL;
    struct chunk *chunk = *(struct chunk **)list->data;
    buffer_consume(list, sizeof(struct chunk *));
    return chunk;
}

static int refuse_size(struct error *err)
{
    return agent_misbehaved("two sizes for one chunk", err);
}

static int use_chunk(struct intake *intake, const struct record *record, struct error *err)
{
    struct chunk *chunk = catalog_add(&intake->catalog, record->hash, record->size);
    if (chunk->size != record->size)
        return refuse_size(err);
    chunk->is_used = true;
    if (chunk->state == CHUNK_UNASKED) {
        chunk->state = CHUNK_MISSING;
        push(&intake->unasked, chunk);
    }
    if (record->type == RECORD_OFFER)
        push(&intake->offered, chunk);
    return 0;
}

static int look_up_unasked(struct intake *intake, struct error *err)
{
    struct chunk **chunks = (struct chunk **)intake->unasked.data;
    size_t count = intake->unasked.size / sizeof(struct chunk *);
    intake->unasked.size = 0;
    if (count == 0)
        return 0;
    cleanup_buffer struct buffer hashes = {0};
    for (size_t i = 0; i < count; i++)
        catalog_append_hex(&hashes, chunks[i]->hash, MANIFEST_HASH_SIZE);

    cleanup_arena struct arena arena = {0};
    struct pack_find *finds = NULL;
    int r = budget_charge(intake->manifest, count * CATALOG_BYTES_PER_CHUNK, err)
                ?: pack_find_chunks(&arena, intake->sandbox->org_id, intake->sandbox->id,
                                    buffer_text(&hashes), &finds, &count, err);
    for (size_t i = 0; r == 0 && i < count; i++) {
        struct chunk *chunk = chunks[finds[i].position];
        if (chunk->size != finds[i].size)
            return refuse_size(err);
        chunk->state = CHUNK_STORED;
        chunk->shelf = catalog_shelf(&intake->catalog, finds[i].pack_id);
        chunk->ordinal = (uint16_t)finds[i].ordinal;
    }
    return r;
}

/* Empties `offered`. Gives a byte for each, which is 1 if it is now expected. */
static void choose(struct intake *intake, struct buffer *wishes)
{
    for (struct chunk *chunk; (chunk = pop(&intake->offered));) {
        char is_wanted = (char)(chunk->state == CHUNK_MISSING);
        buffer_append(wishes, &is_wanted, 1);
        if (is_wanted) {
            chunk->state = CHUNK_EXPECTED;
            push(&intake->expected, chunk);
        }
    }
}

static int add_records(struct intake *intake, struct slice records, struct error *err)
{
    struct buffer *manifest = &intake->manifest->bytes;
    int64_t limit = checkpoint_config.largest_manifest;
    if ((int64_t)(manifest->size + records.size) > limit) {
        error_describe(err, &ERROR_PAYLOAD_TOO_LARGE, 0,
                       "there are too many files: their list is over %" PRId64
                       " bytes (MAX_CHECKPOINT_MANIFEST_BYTES); leave some out with exclude_paths",
                       limit);
        error_details(err, "{\"limit\":%" PRId64 "}", limit);
        return ERROR_REFUSED;
    }
    int r = budget_charge(intake->manifest, records.size, err);
    if (r < 0)
        return r;
    size_t end = manifest->size + records.size;
    buffer_append(manifest, records.data, records.size);

    while (r == 0 && records.size > 0) {
        char *type = manifest->data + end - records.size;
        struct record record;
        if (record_read(&records, &record) <= 0)
            return agent_misbehaved("a broken record", err);
        if (record.type == RECORD_OFFER)
            *type = RECORD_CHUNK;
        r = tree_census_add(&intake->census, &record, err);
        if (r == 0 && record.hash)
            r = use_chunk(intake, &record, err);
    }
    return r;
}

static int take_records(struct intake *intake, struct slice records, struct error *err)
{
    int r = add_records(intake, records, err) ?: look_up_unasked(intake, err);
    if (r < 0)
        return r;
    cleanup_buffer struct buffer wishes = {0};
    choose(intake, &wishes);
    /* If the call is over, the reason is there to receive. */
    if (wishes.size > 0 && agent_call_send(&intake->agent, buffer_slice(&wishes)) == -ECANCELED)
        return error_set(err, -ECANCELED, "answer the agent");
    return 0;
}

static int take_bodies(struct intake *intake, struct slice bytes, struct error *err)
{
    buffer_append(&intake->bodies, bytes.data, bytes.size);
    struct slice rest = buffer_slice(&intake->bodies);
    struct record record;
    int r;
    while ((r = record_read(&rest, &record)) != 0) {
        struct chunk *chunk = pop(&intake->expected);
        if (r < 0 || record.type != RECORD_BODY || !chunk || chunk->size != record.size)
            return agent_misbehaved("something other than the chunks asked for", err);
        if ((r = packer_add(&intake->packer, chunk, record.body, err)) < 0)
            return r;
    }
    buffer_consume(&intake->bodies, intake->bodies.size - rest.size);
    return 0;
}

static int receive_tree(struct intake *intake, struct error *err)
{
    struct agent_reply reply;
    int r;
    while ((r = agent_receive(&intake->agent, &reply, err)) == 0 &&
           reply.type != MESSAGE_DATA_END) {
        if (task_is_cancelled())
            return error_set(err, -ECANCELED, "receive a tree");
        if (reply.type != MESSAGE_CHECKPOINT_REPLY && reply.type != MESSAGE_DATA)
            return agent_misbehaved("the wrong kind of reply", err);
        if ((r = (reply.type == MESSAGE_DATA ? take_bodies : take_records)(intake, reply.raw, err)))
            return r;
    }
    if (r == 0 && (intake->expected.size > 0 || intake->bodies.size > 0))
        return agent_misbehaved("fewer chunks than were asked for", err);
    return r;
}

/* The manifest is stored as chunks too, so an unchanged part of it takes no room. */
struct manifest_cut {
    struct slice manifest;
    uint8_t checksum[MANIFEST_HASH_SIZE];
    struct buffer offers;
};

static void cut_manifest(void *argument)
{
    struct manifest_cut *cut = argument;
    chunk_hash(cut->manifest, cut->checksum);
    for (size_t done = 0, size; done < cut->manifest.size; done += size) {
        const char *start = cut->manifest.data + done;
        uint8_t hash[MANIFEST_HASH_SIZE];
        size = chunk_cut((struct slice){start, cut->manifest.size - done});
        chunk_hash((struct slice){start, size}, hash);
        record_append(&cut->offers,
                      &(struct record){RECORD_CHUNK, .size = (int64_t)size, .hash = hash});
    }
}

struct compression {
    struct chunk_coder coder;
    struct slice bytes;
};

static void compress(void *argument)
{
    struct compression *compression = argument;
    compression->bytes = chunk_compress(&compression->coder, compression->bytes);
}

static int pack_manifest(struct intake *intake, const struct manifest_cut *cut, struct error *err)
{
    struct compression compression = {0};
    const char *next = cut->manifest.data;
    struct record record;
    int r = 0;
    for (struct slice rest = buffer_slice(&cut->offers); r == 0 && record_read(&rest, &record) > 0;
         next += record.size) {
        struct chunk *chunk = catalog_find(&intake->catalog, record.hash);
        if (chunk->state == CHUNK_STORED)
            continue;
        compression.bytes = (struct slice){next, record.size};
        task_offload(compress, &compression);
        r = packer_add(&intake->packer, chunk, compression.bytes, err);
    }
    chunk_clear_coder(&compression.coder);
    return r;
}

static int store_manifest(struct intake *intake, struct arena *arena, struct checkpoint *checkpoint,
                          struct error *err)
{
    struct manifest_cut cut = {buffer_slice(&intake->manifest->bytes)};
    task_offload_if(cut.manifest.size > TASK_LARGE_BYTES, cut_manifest, &cut);

    cleanup_buffer struct buffer hex = {0};
    struct record record;
    int r = 0;
    for (struct slice rest = buffer_slice(&cut.offers);
         r == 0 && record_read(&rest, &record) > 0;) {
        catalog_append_hex(&hex, record.hash, MANIFEST_HASH_SIZE);
        r = use_chunk(intake, &record, err);
    }
    r = r ?: look_up_unasked(intake, err) ?: pack_manifest(intake, &cut, err);
    buffer_clear(&cut.offers);

    checkpoint->manifest = arena_copy(arena, buffer_slice(&hex));
    hex.size = 0;
    catalog_append_hex(&hex, cut.checksum, sizeof cut.checksum);
    checkpoint->checksum = arena_copy(arena, buffer_slice(&hex));
    return r;
}

static int list_uses(struct catalog *catalog, struct arena *arena, const char **ret,
                     struct error *err)
{
    for (size_t i = 0; i < catalog->slot_count; i++) {
        const struct chunk *chunk = catalog->slots[i];
        if (!chunk || !chunk->is_used)
            continue;
        if (chunk->state != CHUNK_STORED)
            return error_text(err, -ESTALE, "the agent counted on a chunk that is not stored");
        chunk->shelf->used[chunk->ordinal / 8] |= 0x80 >> chunk->ordinal % 8;
    }

    static const uint8_t unused[PACK_MOST_CHUNKS / 8];
    cleanup_buffer struct buffer json = {0};
    list_for_each(shelf, &catalog->shelves, struct shelf, node) {
        if (memcmp(shelf->used, unused, sizeof unused) == 0)
            continue;
        buffer_printf(&json, "%c\"%" PRId64 "\":\"x", json.size ? ',' : '{', shelf->pack.id);
        catalog_append_hex(&json, shelf->used, sizeof shelf->used);
        buffer_append_text(&json, "\"");
    }
    *ret = arena_printf(arena, "%s}", buffer_text(&json));
    return 0;
}

/* The agent starts its walk while the base is loaded. */
static int begin(struct intake *intake, const struct intake_order *order, struct error *err)
{
    cJSON *request = json_new_object(&intake->arena);
    json_add_text(request, "op", "save");
    json_add_bool(request, "partial", order->is_partial);
    json_add_bool(request, "reread", order->rereads);
    struct pack_list base;
    int r = work_call_agent(order->sandbox, order->selection, request, &intake->agent, err)
                ?: pack_list_of_base(&intake->arena, order->sandbox->id, &base, err);
    if (r != 0)
        return r;
    catalog_add_packs(&intake->catalog, &base);
    intake->manifest = budget_new_buffer(&intake->arena, order->sandbox->org_id);
    buffer_append(&intake->manifest->bytes, MANIFEST_HEADER, MANIFEST_HEADER_SIZE);
    return 0;
}

static void close_intake(struct intake *intake)
{
    agent_call_close(&intake->agent);
    catalog_clear(&intake->catalog);
    manifest_clear_path(&intake->census.path);
    buffer_clear(&intake->unasked);
    buffer_clear(&intake->offered);
    buffer_clear(&intake->expected);
    buffer_clear(&intake->bodies);
    arena_clear(&intake->arena);
}

int intake_run(struct arena *arena, const struct intake_order *order, struct checkpoint *checkpoint,
               struct checkpoint_uses *ret_uses, struct error *err)
{
    const struct sandbox *sandbox = order->sandbox;
    CLEANUP(close_intake) struct intake intake = {sandbox, .packer = {sandbox, &intake.catalog}};
    intake.census = tree_census_begin(&intake.arena, order->selection, sandbox->spec.disk_bytes,
                                      order->must_fit);

    int r = begin(&intake, order, err) ?: receive_tree(&intake, err);
    r = r ?: store_manifest(&intake, arena, checkpoint, err) ?: packer_finish(&intake.packer, err);
    packer_close(&intake.packer);
    checkpoint->stored_bytes += intake.packer.stored_bytes;
    if (r < 0)
        return r;

    tree_census_end(&intake.census);
    checkpoint->size = intake.census.size;
    checkpoint->file_count = intake.census.file_count;
    checkpoint->notes = json_print(arena, intake.census.notes).data;
    return list_uses(&intake.catalog, arena, &ret_uses->json, err);
}

/* Looking at the screen: its size, and pictures of it. */
#include "common/task.h"
#include "common/text.h"
#include "ops/desktop/operations.h"
#include "ops/desktop/task.h"
#include "ops/encoding.h"

#define DEFAULT_QUALITY 80
#define ENCODED_AT_ONCE (256 * KiB)

static int describe_screen(struct call *call, struct error *err)
{
    struct slice output;
    cJSON *screen = NULL;
    const struct desktop_task task = {DESKTOP_SCREEN, json_new_object(call->arena), REPEATABLE};
    int r = desktop_run(call, &task, &output, err) ?: desktop_read_size(call, output, &screen, err);
    if (r < 0)
        return r;
    json_add_int(call->result, "width", json_get_int(screen, "width", 0));
    json_add_int(call->result, "height", json_get_int(screen, "height", 0));
    cJSON *cursor = json_add_object(call->result, "cursor");
    json_add_int(cursor, "x", json_get_int(screen, "x", 0));
    json_add_int(cursor, "y", json_get_int(screen, "y", 0));
    return 0;
}

const struct operation op_desktop_screen = {
    .name = "desktop.screen",
    .run = describe_screen,
    .scope = SCOPE_READ,
    .role = ROLE_VIEWER,
    .needs_agent = true,
    .is_cancellable = true,
};

struct region {
    int64_t x;
    int64_t y;
    int64_t width;
    int64_t height;
};

struct screenshot_request {
    const struct region *region;
    double scale;
    const char *format;
    int64_t quality;
};

static const struct field region_fields[] = {
    {"x", FIELD_INT, offsetof(struct region, x), .max = DESKTOP_LARGEST_SIDE},
    {"y", FIELD_INT, offsetof(struct region, y), .max = DESKTOP_LARGEST_SIDE},
    {"width", FIELD_INT, offsetof(struct region, width), true, 1, DESKTOP_LARGEST_SIDE},
    {"height", FIELD_INT, offsetof(struct region, height), true, 1, DESKTOP_LARGEST_SIDE},
    {0},
};

static int read_scale(const cJSON *value, struct arena *arena, void *member, struct error *err)
{
    double scale = cJSON_IsNumber(value) ? value->valuedouble : 0;
    char *rest = "";
    if (cJSON_IsString(value))
        scale = strtod(value->valuestring, &rest);
    if (!(scale > 0 && scale <= 1) || text_trim(slice_of(rest)).size)
        return error_field(err, "scale", "scale must be a number above 0 and at most 1, like 0.5");
    *(double *)member = scale;
    return 0;
}

#define AT(member) offsetof(struct screenshot_request, member)

static const struct field screenshot_fields[] = {
    {"region", FIELD_OBJECT, AT(region), .item_fields = region_fields,
     .item_size = sizeof(struct region)},
    {"scale", FIELD_CUSTOM, AT(scale), .read = read_scale,
     .schema = "{\"type\":\"number\",\"exclusiveMinimum\":0,\"maximum\":1}"},
    {"format", FIELD_CHOICE, AT(format),
     .choices = (const char *const[]){"png", "jpeg", "jpg", "webp", NULL}},
    {"quality", FIELD_INT, AT(quality), .min = 1, .max = 100},
    {0},
};

static cJSON *describe_request(struct call *call, const char *format)
{
    const struct screenshot_request *request = call->request;
    cJSON *json = json_new_object(call->arena);
    json_add_text(json, "format", format);
    json_add_int(json, "quality", request->quality);
    json_add_number(json, "scale", request->scale);
    if (request->region) {
        cJSON *region = json_add_object(json, "region");
        json_add_int(region, "x", request->region->x);
        json_add_int(region, "y", request->region->y);
        json_add_int(region, "width", request->region->width);
        json_add_int(region, "height", request->region->height);
    }
    return json;
}

static int add_image(struct call *call, struct slice file, struct error *err)
{
    struct encoded_text text = encoded_text_new(call, ENCODE_BASE64);
    for (size_t at = 0; at < file.size; at += ENCODED_AT_ONCE) {
        struct slice piece = {file.data + at, MIN(file.size - at, ENCODED_AT_ONCE)};
        /* Other tasks run between the pieces. */
        if (at > 0 && task_sleep(0) < 0)
            return error_set(err, -ECANCELED, "encode a screenshot");
        int r = encoded_text_append(&text, piece, err);
        if (r < 0)
            return r;
    }
    json_add_raw(call->result, "image", encoded_text_finish(&text, false));
    return 0;
}

static int take_screenshot(struct call *call, struct error *err)
{
    const struct screenshot_request *request = call->request;
    const char *format = streq(request->format, "jpg") ? "jpeg" : request->format;
    const struct desktop_task task = {DESKTOP_SCREENSHOT, describe_request(call, format),
                                      REPEATABLE};
    struct slice output;
    int r = desktop_run(call, &task, &output, err);
    if (r < 0)
        return r;

    cJSON *size;
    struct slice line = {output.data, strcspn(output.data, "\n")};
    size_t start = MIN(line.size + 1, output.size);
    if ((r = desktop_read_size(call, line, &size, err)) < 0)
        return r;
    json_add_text(call->result, "format", format);
    json_add_int(call->result, "width", json_get_int(size, "width", 0));
    json_add_int(call->result, "height", json_get_int(size, "height", 0));
    return add_image(call, (struct slice){output.data + start, output.size - start}, err);
}

const struct operation op_desktop_screenshot = {
    .name = "desktop.screenshot",
    .run = take_screenshot,
    .fields = screenshot_fields,
    .request_size = sizeof(struct screenshot_request),
    .defaults = &(const struct screenshot_request){NULL, 1, "png", DEFAULT_QUALITY},
    .scope = SCOPE_READ,
    .role = ROLE_VIEWER,
    .audit = "desktop.screenshot",
    .needs_agent = true,
    .is_cancellable = true,
};

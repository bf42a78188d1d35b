#include <fcntl.h>
#include <unistd.h>

#include "../client/request.h"
#include "../files.h"
#include "common/base64.h"

#define POINT_OPERANDS                                                                             \
    SANDBOX_OPERAND, OPERAND("X", INT, "x", "Pixels from the left"),                               \
        OPERAND("Y", INT, "y", "Pixels from the top")
#define BUTTON_OPTIONS                                                                             \
    FIELD("--button", "BUTTON", TEXT, "button", "left, middle or right"),                          \
        FIELD("--hold", "KEYS", TEXT, "modifiers", "Such as ctrl+shift")
#define ACTION(device, action)                                                                     \
    {                                                                                              \
        "POST /sandbox/{sandbox_id}/" device, .defaults = "{\"action\": \"" action "\"}",          \
                                              .show = show_nothing                                 \
    }

static const char *file;

static int show_nothing(const struct invocation *invocation, const cJSON *reply)
{
    return 0;
}

static int write_picture(const char *base64, struct error *err)
{
    cleanup_buffer struct buffer picture = {0};
    if (!base64_decode(&picture, base64))
        return error_text(err, -EPROTO, "the server sent a picture that is not base64");
    cleanup_fd int fd = streq(file, "-")
                            ? dup(STDOUT_FILENO)
                            : open(file, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    int r = fd < 0 ? -errno : file_write_all(fd, buffer_slice(&picture));
    return r < 0 ? error_set(err, r, "write %s", file) : 0;
}

static int screenshot(struct invocation *invocation, struct error *err)
{
    if (streq(file, "-") && (invocation->wants_json || isatty(STDOUT_FILENO)))
        return error_text(err, -EINVAL, "- needs a pipe or a file, and no --json");
    static const char *const formats[] = {"jpg", "jpeg", "webp"};
    const char *ending = strrchr(file, '.') ?: ".";
    for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
        if (strcasecmp(ending + 1, formats[i]) == 0)
            json_add_text(invocation->fields, "format", formats[i]);
    cJSON *reply = NULL;
    int r = request_send(invocation, &reply, err);
    if (r < 0 || (r = write_picture(json_get_text(reply, "image", ""), err)) < 0)
        return r;
    cJSON_DeleteItemFromObjectCaseSensitive(reply, "image");
    json_add_text(reply, "path", file);
    return streq(file, "-") ? 0 : request_show(invocation, reply);
}

const struct command computer_use_commands[] = {
    {
        .name = "computer-use screenshot",
        .summary = "Save a picture of a sandbox's desktop",
        .options = OPTIONS(SANDBOX_OPERAND,
                           {"FILE", NULL, OPTION_TEXT, &file,
                            "A PNG, unless it ends in .jpg or .webp; - for standard output"},
                           FIELD("--scale", "FACTOR", JSON, "scale", "Such as 0.5")),
        .examples = "  emberpod computer-use screenshot $id screen.png\n",
        .request = {"POST /sandbox/{sandbox_id}/screenshot",
                    .says = "Saved {path}, {width} by {height}."},
        .run = screenshot,
    },
    {
        .name = "computer-use screen",
        .summary = "Show the screen's size, and where the pointer is",
        .options = OPTIONS(SANDBOX_OPERAND),
        .examples = "  emberpod computer-use screen $id\n",
        .request = {"GET /sandbox/{sandbox_id}/screen",
                    .columns = "width height x=cursor.x y=cursor.y"},
    },
    {
        .name = "computer-use move",
        .summary = "Move the pointer",
        .options = OPTIONS(POINT_OPERANDS),
        .examples = "  emberpod computer-use move $id 640 400\n",
        .request = ACTION("mouse", "move"),
    },
    {
        .name = "computer-use click",
        .summary = "Click",
        .options = OPTIONS(POINT_OPERANDS, BUTTON_OPTIONS),
        .examples = "  emberpod computer-use click $id 640 400 --button right\n",
        .request = ACTION("mouse", "click"),
    },
    {
        .name = "computer-use double-click",
        .summary = "Click twice",
        .options = OPTIONS(POINT_OPERANDS, BUTTON_OPTIONS),
        .examples = "  emberpod computer-use double-click $id 640 400\n",
        .request = ACTION("mouse", "double_click"),
    },
    {
        .name = "computer-use drag",
        .summary = "Drag from one point to another",
        .options = OPTIONS(POINT_OPERANDS, OPERAND("TO_X", INT, "to_x", "Where it ends"),
                           OPERAND("TO_Y", INT, "to_y", "Likewise"), BUTTON_OPTIONS),
        .examples = "  emberpod computer-use drag $id 10 10 200 200\n",
        .request = ACTION("mouse", "drag"),
    },
    {
        .name = "computer-use scroll",
        .summary = "Scroll where the pointer is",
        .options = OPTIONS(SANDBOX_OPERAND,
                           OPERAND("DIRECTION", TEXT, "direction", "up, down, left or right"),
                           FIELD("--amount", "N", INT, "amount", "Notches (default 3)")),
        .examples = "  emberpod computer-use scroll $id down --amount 10\n",
        .request = ACTION("mouse", "scroll"),
    },
    {
        .name = "computer-use type",
        .summary = "Type text",
        .options = OPTIONS(SANDBOX_OPERAND, OPERAND("TEXT", TEXT, "text", "Any Unicode")),
        .examples = "  emberpod computer-use type $id 'echo hello'\n",
        .request = ACTION("keyboard", "type"),
    },
    {
        .name = "computer-use key",
        .summary = "Press a key or a chord",
        .options = OPTIONS(SANDBOX_OPERAND, OPERAND("KEY", TEXT, "key", "Such as Enter or ctrl+c")),
        .examples = "  emberpod computer-use key $id Enter\n",
        .request = ACTION("keyboard", "key"),
    },
    {0},
};

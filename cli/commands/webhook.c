#include "../client/view.h"
#include "../command.h"

#define WEBHOOK_OPERAND OPERAND("WEBHOOK", TEXT, "webhook_id", "A webhook's id")
#define DELIVERY_OPTIONS                                                                           \
    FIELD("--event", "TYPE", LIST, "events", "Such as sandbox.error; may be repeated"),            \
        FIELD("--header", "NAME=VALUE", PAIRS, "headers", "Sent each time; may be repeated"),      \
        FIELD("--retries", "N", INT, "retry_count", "Attempts after the first")
#define WEBHOOK_COLUMNS "id url events enabled retries=retry_count headers=header_names"
#define DELIVERY_COLUMNS "id event status attempts response=response_status error"

static int show_test(const struct invocation *invocation, const cJSON *reply)
{
    if (!invocation->wants_json)
        view_one(json_get(reply, "delivery"), DELIVERY_COLUMNS);
    return cJSON_IsTrue(json_get(reply, "success")) ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command webhook_commands[] = {
    {
        .name = "webhook create",
        .summary = "Have events posted to a URL",
        .options = OPTIONS(OPERAND("URL", TEXT, "url", "The receiver. By default it gets all"),
                           DELIVERY_OPTIONS),
        .examples = "  emberpod webhook create https://example.com/hook --event sandbox.error\n",
        .request = {"POST /webhooks", .columns = WEBHOOK_COLUMNS " signing_secret",
                    .note = "The signing secret is not shown again."},
    },
    {
        .name = "webhook list",
        .summary = "List webhooks",
        .examples = "  emberpod webhook list\n",
        .request = {"GET /webhooks", .list = "webhooks", .is_paged = true,
                    .columns = "id enabled events:short url"},
    },
    {
        .name = "webhook get",
        .summary = "Describe a webhook",
        .options = OPTIONS(WEBHOOK_OPERAND),
        .examples = "  emberpod webhook get $webhook\n",
        .request = {"GET /webhooks/{webhook_id}", .columns = WEBHOOK_COLUMNS},
    },
    {
        .name = "webhook set",
        .summary = "Change a webhook",
        .options = OPTIONS(WEBHOOK_OPERAND, FIELD("--url", "URL", TEXT, "url", "The receiver"),
                           DELIVERY_OPTIONS,
                           FIELD("--disable", NULL, OFF, "enabled", "Stop posting to it"),
                           FIELD("--enable", NULL, FLAG, "enabled", "Post to it again")),
        .examples = "  emberpod webhook set $webhook --disable\n",
        .request = {"PATCH /webhooks/{webhook_id}", .columns = WEBHOOK_COLUMNS},
    },
    {
        .name = "webhook test",
        .summary = "Post a test event, and fail unless it is accepted",
        .options = OPTIONS(WEBHOOK_OPERAND),
        .examples = "  emberpod webhook test $webhook\n",
        .request = {"POST /webhooks/{webhook_id}/test", .show = show_test},
    },
    {
        .name = "webhook deliveries",
        .summary = "List a webhook's deliveries, newest first",
        .options =
            OPTIONS(WEBHOOK_OPERAND,
                    FIELD("--status", "STATUS", TEXT, "status", "pending, success or failed"),
                    LIMIT_OPTION),
        .examples = "  emberpod webhook deliveries $webhook --status failed\n",
        .request = {"GET /webhooks/{webhook_id}/deliveries", .defaults = "{\"limit\": 50}",
                    .list = "deliveries", .is_paged = true, .columns = DELIVERY_COLUMNS},
    },
    {
        .name = "webhook retry",
        .summary = "Send a delivery again",
        .options = OPTIONS(WEBHOOK_OPERAND, OPERAND("DELIVERY", TEXT, "delivery_id", "Its id")),
        .examples = "  emberpod webhook retry $webhook $delivery\n",
        .request = {"POST /webhooks/{webhook_id}/deliveries/{delivery_id}/retry",
                    .columns = DELIVERY_COLUMNS},
    },
    {
        .name = "webhook delete",
        .summary = "Delete webhooks",
        .options = OPTIONS(OPERAND("WEBHOOK...", LIST, "webhook_id", "Their ids")),
        .examples = "  emberpod webhook delete $webhook\n",
        .request = {"DELETE /webhooks/{webhook_id}", .says = "Deleted {webhook_id}."},
    },
    {0},
};

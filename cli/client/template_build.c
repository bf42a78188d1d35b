#include "template_build.h"

#include "../safe_text.h"
#include "request.h"
#include "view.h"

struct follower {
    FILE *log;
    char status[16];
};

static int handle_event(const cJSON *event, void *context, struct error *err)
{
    struct follower *follower = context;
    const char *type = json_get_text(event, "type", "");
    if (streq(type, "error"))
        return error_text(err, -EIO, "%s", json_get_text(event, "error", "the stream failed"));
    if (streq(type, "end")) {
        copy_string(follower->status, sizeof follower->status, json_get_text(event, "status", ""));
        return API_STREAM_DONE;
    }
    if (follower->log) {
        cleanup_arena struct arena arena = {0};
        fputs(safe_lines(&arena, json_get_text(event, "data", "")), follower->log);
        fflush(follower->log);
    }
    return 0;
}

int template_build_await(struct invocation *invocation, FILE *log, cJSON **ret, struct error *err)
{
    struct arena *arena = &invocation->arena;
    const char *path = arena_printf(arena, "/templates/%s", request_name(invocation, "name"));
    struct follower follower = {log};
    struct api_events events = {handle_event, &follower, .resumes = true};
    int r = api_stream(&invocation->api, "GET", arena_printf(arena, "%s/logs?follow=true", path),
                       NULL, &events, err);
    if (r < 0 || (r = api_call(&invocation->api, "GET", path, NULL, ret, err)) < 0)
        return r;
    if (streq(follower.status, "succeeded"))
        return 0;
    return error_text(
        err, -EIO, "%s",
        streq(follower.status, "failed")
            ? view_format(arena, "the build failed: {latest_build.error.message}", *ret, NULL)
            : "the build was cancelled");
}

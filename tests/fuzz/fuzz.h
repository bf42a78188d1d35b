/* What the fuzz targets share. A target defines fuzz_one(), and states properties with assert(). */
#pragma once

#include "common/http.h"

void fuzz_one(struct slice input);

bool slices_equal(struct slice a, struct slice b);
/* Takes what precedes `separator`, or else everything, from the front of `rest`. */
struct slice take_until(struct slice *rest, const char *separator);

/* Each parser that keeps state must give the same result both ways. */
enum delivery {
    WHOLE,
    IN_PIECES,
};

/* Takes the next piece from the front of `rest`. Its size depends on the bytes alone. */
struct slice take_piece(struct slice *rest, enum delivery delivery);

/* Runs `read` for both deliveries, in a task, and requires that it writes the same transcript. */
typedef void fuzz_reader(struct slice input, enum delivery delivery, struct buffer *transcript);
void compare_deliveries(struct slice input, fuzz_reader *read);
/* Adds bytes to a transcript, so that no two lists of them look alike. */
void note_bytes(struct buffer *transcript, struct slice bytes);
void note_message(struct buffer *transcript, const struct http_message *message);

/* The far end of a socket pair, which sends its bytes and then closes its side. */
struct peer {
    struct stream *stream; /* the near end, for the code under test */
    int fd;
    struct slice unsent;
    enum delivery delivery;
    struct buffer received;
    struct task_group tasks;
};

void peer_start(struct peer *peer, struct slice bytes, enum delivery delivery);
/* For code that may send it more pieces than a socket holds. */
void peer_keep_reading(struct peer *peer);
/* Appends what it was sent, unless `received` is NULL. Leaves the near end to its user. */
void peer_stop(struct peer *peer, struct buffer *received);

/* A request that has only a body. */
struct body_source {
    struct http_exchange exchange;
    struct slice unread;
    enum delivery delivery;
    char *piece;
};

void body_source_open(struct body_source *source, struct slice body, enum delivery delivery);
void body_source_close(struct body_source *source);

/* The server's name in a TLS handshake, by which the egress proxy decides. */
#include "fuzz.h"

#include "common/client_hello.h"

static void read_hello(struct slice input, enum delivery delivery, struct buffer *transcript)
{
    struct client_hello hello = {0};
    int r = -EAGAIN;
    size_t size = 0;
    for (struct slice rest = input; r == -EAGAIN && rest.size;) {
        size += take_piece(&rest, delivery).size;
        if (size < hello.needed)
            continue;
        cleanup_free char *arrived = memcpy(xmalloc(size), input.data, size);
        r = client_hello_read((struct slice){arrived, size}, &hello);
        assert(r != -EAGAIN || (hello.needed > size && hello.needed <= CLIENT_HELLO_MOST_BYTES));
    }
    assert(memchr(hello.server_name, '\0', sizeof hello.server_name));
    buffer_printf(transcript, "%d %s", r, r == 0 ? hello.server_name : "");
}

void fuzz_one(struct slice input)
{
    compare_deliveries(input, read_hello);
}

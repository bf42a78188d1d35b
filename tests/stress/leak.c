/* Preloaded into a gateway, to show that the soak can fail: each connection leaks. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define LEAKED_BYTES 65536

static void *volatile lost;

int accept4(int listener, __SOCKADDR_ARG address, socklen_t *size, int flags)
{
    typeof(accept4) *next = dlsym(RTLD_NEXT, "accept4");
    int fd = next(listener, address, size, flags);
    if (fd >= 0 && dup(listener) >= 0)
        lost = memset(malloc(LEAKED_BYTES), 1, LEAKED_BYTES);
    return fd;
}

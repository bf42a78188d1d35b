#include "notify.h"

#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

bool notify_is_service(void)
{
    return getenv("NOTIFY_SOCKET");
}

void notify_ready(void)
{
    const char *name = getenv("NOTIFY_SOCKET");
    if (!name)
        return;
    struct sockaddr_un address = {AF_UNIX};
    copy_string(address.sun_path, sizeof address.sun_path, name);
    socklen_t size = offsetof(struct sockaddr_un, sun_path) + strlen(address.sun_path);
    if (*name == '@')
        address.sun_path[0] = '\0';
    cleanup_fd int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (sendto(fd, "READY=1", strlen("READY=1"), 0, (struct sockaddr *)&address, size) < 0)
        perror("Warning: cannot tell systemd that the stack is ready");
}

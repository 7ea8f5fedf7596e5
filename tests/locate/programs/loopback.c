/* Preloaded into a server that has no option for its address: what would listen everywhere listens on
 * loopback. */
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

int bind_to_loopback(int descriptor, const struct sockaddr *address, socklen_t size) __asm__("bind");

int bind_to_loopback(int descriptor, const struct sockaddr *address, socklen_t size)
{
    if (address->sa_family == AF_INET) {
        struct sockaddr_in local = *(const struct sockaddr_in *)address;
        local.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
        return (int)syscall(SYS_bind, descriptor, &local, sizeof local);
    }
    if (address->sa_family == AF_INET6) {
        /* The socket serves both families, and the test speaks IPv4. */
        struct sockaddr_in6 local = *(const struct sockaddr_in6 *)address;
        local.sin6_addr = (struct in6_addr){.s6_addr = {[10] = 0xff, 0xff, 127, 0, 0, 1}};
        return (int)syscall(SYS_bind, descriptor, &local, sizeof local);
    }
    return (int)syscall(SYS_bind, descriptor, address, size);
}

/* A git.exe that hands its call to bridge.py, which describes the messages. */
#include <winsock2.h>
#include <windows.h>
#include <stdlib.h>
#include <wchar.h>

#define BRIDGE_FAILED 127

static SOCKET bridge;

static void send_message(char kind, const void *data, DWORD size)
{
    send(bridge, &kind, 1, 0);
    send(bridge, (const char *)&size, sizeof size, 0);
    send(bridge, data, size, 0);
}

static void send_text(char kind, const wchar_t *text)
{
    send_message(kind, text, wcslen(text) * sizeof *text);
}

static void receive(void *target, DWORD size)
{
    for (char *next = target; size > 0;) {
        int count = recv(bridge, next, size, 0);
        if (count <= 0)
            ExitProcess(BRIDGE_FAILED);
        next += count;
        size -= count;
    }
}

static DWORD WINAPI send_input(void *unused)
{
    char buffer[16384];
    DWORD size;
    while (ReadFile(GetStdHandle(STD_INPUT_HANDLE), buffer, sizeof buffer, &size, NULL) && size)
        send_message('0', buffer, size);
    send_message('0', "", 0);
    return 0;
}

int wmain(int argc, wchar_t **argv, wchar_t **environment)
{
    const char *port = getenv("BRIDGE_PORT");
    const wchar_t *token = _wgetenv(L"BRIDGE_TOKEN");
    if (!port || !token)
        return BRIDGE_FAILED;

    WSADATA winsock;
    WSAStartup(MAKEWORD(2, 2), &winsock);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(atoi(port))};
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    bridge = socket(AF_INET, SOCK_STREAM, 0);
    BOOL on = TRUE;
    setsockopt(bridge, IPPROTO_TCP, TCP_NODELAY, (const char *)&on, sizeof on);
    if (connect(bridge, (struct sockaddr *)&address, sizeof address))
        return BRIDGE_FAILED;

    send_text('T', token);
    for (int i = 1; i < argc; i++)
        send_text('A', argv[i]);
    for (; *environment; environment++)
        send_text('E', *environment);
    send_text('D', _wgetcwd(NULL, 0));
    CreateThread(NULL, 0, send_input, NULL, 0, NULL);

    for (;;) {
        static char data[65536];
        char kind;
        DWORD size, written;
        receive(&kind, 1);
        receive(&size, sizeof size);
        receive(data, size);
        if (kind == 'X')
            TerminateProcess(GetCurrentProcess(), (unsigned char)data[0]);
        HANDLE stream = GetStdHandle(kind == '1' ? STD_OUTPUT_HANDLE : STD_ERROR_HANDLE);
        WriteFile(stream, data, size, &written, NULL);
    }
}

// A driver for pcscd whose readers belong to a test. DEVICENAME is a sequenced-packet socket of cards.py, to which each
// reader connects twice.
//
// On the first connection, the driver sends a request's letter and its data, and gets a byte that says whether there is
// a card, followed by the card's answer. On the second, it sends a byte whenever pcscd has dealt with all changes so
// far, and gets a byte that says whether there is a card when that changes.

#include <ifdhandler.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { READER_COUNT = 2 };

static struct reader {
    int requests, changes;
    atomic_bool has_card;
} readers[READER_COUNT];

// The upper half of a logical unit number counts the readers, and the lower half their slots.
static struct reader *reader_at(DWORD lun) { return &readers[(lun >> 16) % READER_COUNT]; }

static int connect_to(const char *path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    strncpy(address.sun_path, path, sizeof address.sun_path - 1);
    int connection = socket(AF_UNIX, SOCK_SEQPACKET, 0);
    if (connect(connection, (struct sockaddr *)&address, sizeof address) == 0) return connection;
    close(connection);
    return -1;
}

static RESPONSECODE ask(DWORD lun, char letter, PUCHAR data, DWORD size, PUCHAR answer, PDWORD answer_size) {
    char has_card = 0;
    struct iovec sent[] = {{&letter, 1}, {data, size}}, received[] = {{&has_card, 1}, {answer, *answer_size}};
    struct msghdr request = {.msg_iov = sent, .msg_iovlen = 2}, reply = {.msg_iov = received, .msg_iovlen = 2};
    *answer_size = 0;
    if (sendmsg(reader_at(lun)->requests, &request, MSG_NOSIGNAL) < 0) return IFD_COMMUNICATION_ERROR;
    ssize_t count = recvmsg(reader_at(lun)->requests, &reply, 0);
    if (count < 1) return IFD_COMMUNICATION_ERROR;
    if (reply.msg_flags & MSG_TRUNC) return IFD_ERROR_INSUFFICIENT_BUFFER;
    *answer_size = count - 1;
    return has_card ? IFD_SUCCESS : IFD_ICC_NOT_PRESENT;
}

// pcscd switches an idle card off when this times out. It never does, so no test depends on how long it takes.
static RESPONSECODE wait_for_change(DWORD lun, int timeout) {
    struct reader *reader = reader_at(lun);
    char has_card = 0;
    // The connection ends only with the test, and pcscd must not outlive a test that was killed.
    if (send(reader->changes, "", 1, MSG_NOSIGNAL) != 1 || recv(reader->changes, &has_card, 1, 0) != 1) _exit(0);
    reader->has_card = has_card;
    return IFD_SUCCESS;
}

RESPONSECODE IFDHCreateChannelByName(DWORD lun, LPSTR path) {
    struct reader *reader = reader_at(lun);
    reader->requests = connect_to(path);
    reader->changes = connect_to(path);
    return reader->requests < 0 || reader->changes < 0 ? IFD_COMMUNICATION_ERROR : IFD_SUCCESS;
}

RESPONSECODE IFDHCreateChannel(DWORD lun, DWORD channel) { return IFD_NO_SUCH_DEVICE; }

RESPONSECODE IFDHCloseChannel(DWORD lun) {
    close(reader_at(lun)->requests);
    close(reader_at(lun)->changes);
    return IFD_SUCCESS;
}

static RESPONSECODE give(const void *value, DWORD size, PUCHAR buffer, PDWORD buffer_size) {
    if (*buffer_size < size) return IFD_ERROR_INSUFFICIENT_BUFFER;
    memcpy(buffer, value, size);
    *buffer_size = size;
    return IFD_SUCCESS;
}

RESPONSECODE IFDHGetCapabilities(DWORD lun, DWORD tag, PDWORD size, PUCHAR value) {
    RESPONSECODE (*wait)(DWORD, int) = wait_for_change;
    switch (tag) {
    case TAG_IFD_SIMULTANEOUS_ACCESS: return give(&(UCHAR){READER_COUNT}, 1, value, size);
    case TAG_IFD_SLOTS_NUMBER:
    case TAG_IFD_THREAD_SAFE: return give(&(UCHAR){1}, 1, value, size);
    case TAG_IFD_POLLING_THREAD_WITH_TIMEOUT: return give(&wait, sizeof wait, value, size);
    default: return IFD_ERROR_TAG;
    }
}

RESPONSECODE IFDHSetCapabilities(DWORD lun, DWORD tag, DWORD size, PUCHAR value) { return IFD_ERROR_TAG; }

RESPONSECODE IFDHSetProtocolParameters(DWORD lun, DWORD protocol, UCHAR flags, UCHAR pts1, UCHAR pts2, UCHAR pts3) {
    return IFD_SUCCESS;
}

// Switching a card off, switching it on and resetting it all end its session.
RESPONSECODE IFDHPowerICC(DWORD lun, DWORD action, PUCHAR atr, PDWORD atr_size) {
    UCHAR answer[MAX_ATR_SIZE];
    DWORD size = sizeof answer;
    if (ask(lun, 'R', NULL, 0, answer, &size) != IFD_SUCCESS) return IFD_ERROR_POWER_ACTION;
    return action == IFD_POWER_DOWN ? IFD_SUCCESS : give(answer, size, atr, atr_size);
}

RESPONSECODE IFDHTransmitToICC(
    DWORD lun, SCARD_IO_HEADER protocol, PUCHAR command, DWORD size, PUCHAR response, PDWORD response_size,
    PSCARD_IO_HEADER response_protocol
) {
    if (response_protocol) *response_protocol = protocol;
    return ask(lun, 'T', command, size, response, response_size);
}

// The reader has no PIN pad, so its list of features is empty.
RESPONSECODE IFDHControl(DWORD lun, DWORD code, PUCHAR data, DWORD size, PUCHAR answer, DWORD room, LPDWORD count) {
    *count = 0;
    return IFD_SUCCESS;
}

RESPONSECODE IFDHICCPresence(DWORD lun) { return reader_at(lun)->has_card ? IFD_ICC_PRESENT : IFD_ICC_NOT_PRESENT; }

// The ends of a fast stream on loopback, for network.py. Linux only.
//
//   network udp|vita PORT RATE SECONDS   sends ci16 in real time, in datagrams of 8 KiB, and prints the samples sent
//   network serve PORT SECONDS           sends ci16 to one TCP client as fast as it reads, and prints samples and seconds
//   network discard PORT                 reads a TCP stream to its end

#define _GNU_SOURCE
#include <arpa/inet.h>
#include <endian.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

enum { DATAGRAM_BYTES = 8192, BATCH = 16, SIGNAL_SAMPLES = 1 << 18, PIECE_BYTES = 1 << 18 };

// Noise, and a tone that is on for an eighth of the time. It is there twice, so that a datagram may run past its end.
static int16_t samples[4 * SIGNAL_SAMPLES];

static void check(int is_good, const char *what) {
    if (!is_good) {
        perror(what);
        exit(1);
    }
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static void make_signal(int is_big_endian) {
    for (int index = 0; index < 2 * SIGNAL_SAMPLES; index++) {
        double amplitude = index < SIGNAL_SAMPLES / 4 ? 8192 : 0;
        int16_t value = amplitude * cos(M_PI / 4 * (index / 2) - M_PI / 2 * (index % 2)) + rand() % 655 - 327;
        samples[index] = samples[index + 2 * SIGNAL_SAMPLES] = is_big_endian ? htobe16(value) : htole16(value);
    }
}

// The seven words that start each DIFI packet.
static void write_prologue(uint32_t *words, uint32_t header, uint64_t sample, uint64_t rate, time_t start) {
    uint64_t picoseconds = (unsigned __int128)(sample % rate) * 1000000000000 / rate;
    uint32_t values[] = {header, 0, 0x6a621e, 0, start + sample / rate, picoseconds >> 32, picoseconds};
    for (int index = 0; index < 7; index++) words[index] = htobe32(values[index]);
}

static void send_context(int link, uint64_t sample, uint64_t rate, time_t start) {
    uint32_t words[27] = {[7] = htobe32(0xfbb98000), [25] = htobe32(0xa00003cf)};
    uint64_t center = htobe64(1950000000ull << 20), fixed_rate = htobe64(rate << 20);
    write_prologue(words, 0x49e0001b, sample, rate, start);
    memcpy(&words[13], &center, 8);
    memcpy(&words[19], &fixed_rate, 8);
    check(send(link, words, sizeof words, 0) > 0, "send");
}

static void send_datagrams(int link, int is_vita, uint64_t rate, double seconds) {
    size_t header_bytes = is_vita ? 28 : 8, size = (DATAGRAM_BYTES - header_bytes) / 4;
    uint64_t count = 0, next_context = 0;
    time_t start = time(NULL);
    double started = now(), worst = 0;
    while (count * size < seconds * rate) {
        double early = started + (double)(count * size) / rate - now();
        if (early > 0) usleep(1e6 * early);
        worst = fmax(worst, -early);
        if (is_vita && count * size >= next_context) {
            send_context(link, count * size, rate, start);
            next_context += rate / 10;
        }
        uint32_t headers[BATCH][7];
        struct iovec parts[BATCH][2];
        struct mmsghdr messages[BATCH] = {0};
        for (int index = 0; index < BATCH; index++, count++) {
            uint64_t number = htole64(count + 1);
            memcpy(headers[index], &number, 8);
            if (is_vita)
                write_prologue(headers[index], 0x18e00000 | count % 16 << 16 | DATAGRAM_BYTES / 4, count * size, rate, start);
            parts[index][0] = (struct iovec){headers[index], header_bytes};
            parts[index][1] = (struct iovec){&samples[count * size % SIGNAL_SAMPLES * 2], 4 * size};
            messages[index].msg_hdr = (struct msghdr){.msg_iov = parts[index], .msg_iovlen = 2};
        }
        check(sendmmsg(link, messages, BATCH, 0) == BATCH, "sendmmsg");
    }
    printf("%lu %f %f\n", count * size, now() - started, worst);
}

static void serve(int listener, double seconds) {
    check(listen(listener, 1) == 0, "listen");
    puts("listening");
    fflush(stdout);
    int link = accept(listener, NULL, NULL);
    uint64_t bytes = 0;
    double started = now();
    while (now() < started + seconds) {
        check(send(link, (char *)samples + bytes % (4 * SIGNAL_SAMPLES), PIECE_BYTES, 0) == PIECE_BYTES, "send");
        bytes += PIECE_BYTES;
    }
    printf("%lu %f 0\n", bytes / 4, now() - started);
}

int main(int count, char **arguments) {
    check(count >= 3, "too few arguments");
    int is_vita = !strcmp(arguments[1], "vita"), is_udp = is_vita || !strcmp(arguments[1], "udp");
    struct sockaddr_in address = {AF_INET, htons(atoi(arguments[2])), {htonl(INADDR_LOOPBACK)}, {0}};
    int link = socket(AF_INET, is_udp ? SOCK_DGRAM : SOCK_STREAM, 0);
    make_signal(is_vita);
    if (!strcmp(arguments[1], "serve") && count == 4) {
        check(bind(link, (struct sockaddr *)&address, sizeof address) == 0, "bind");
        serve(link, atof(arguments[3]));
        return 0;
    }
    check(connect(link, (struct sockaddr *)&address, sizeof address) == 0, "connect");
    if (is_udp && count == 5) {
        send_datagrams(link, is_vita, atof(arguments[3]), atof(arguments[4]));
    } else {
        while (read(link, samples, PIECE_BYTES) > 0) continue;
    }
    return 0;
}

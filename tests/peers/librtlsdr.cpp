// A stand-in for librtlsdr, to be preloaded under SoapySDR's real RTL-SDR module. It touches no USB device.
//
// It is one dongle, which notes what it is told in the file `told`. Its tuner is an R820T, or an E4000 while the file
// `e4000` exists. It delivers the library's buffers in real time.
// I is the megahertz to which it was tuned when the buffer began to fill, and Q the codes 127 and 128 in turn.

#include <atomic>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <unistd.h>
#include <vector>

namespace {

constexpr int E4000 = 1, R820T = 5, UNCHANGED = -2;
constexpr char SERIAL[] = "standin";

std::atomic<uint32_t> center, rate;
std::atomic<bool> is_cancelled;
int ppm, gain;

int note(const char *what, long value) {
    if (FILE *file = fopen("told", "a")) {
        fprintf(file, "%s %ld\n", what, value);
        fclose(file);
    }
    return 0;
}

}  // namespace

extern "C" {

uint32_t rtlsdr_get_device_count() { return 1; }
const char *rtlsdr_get_device_name(uint32_t) { return "A stand-in"; }
int rtlsdr_get_index_by_serial(const char *) { return 0; }
int rtlsdr_get_device_usb_strings(uint32_t, char *maker, char *product, char *serial) {
    for (char *text : {maker, product, serial}) strcpy(text, SERIAL);
    return 0;
}

int rtlsdr_open(void **device, uint32_t) {
    *device = &center;
    return 0;
}
int rtlsdr_close(void *) { return 0; }
int rtlsdr_get_tuner_type(void *) { return access("e4000", F_OK) ? R820T : E4000; }

// The library reports no failure when an R820T does not lock.
int rtlsdr_set_center_freq(void *, uint32_t hertz) { return note("frequency", center = hertz); }
int rtlsdr_set_tuner_bandwidth(void *, uint32_t hertz) { return note("bandwidth", hertz); }
int rtlsdr_set_direct_sampling(void *, int branch) { return note("direct", branch); }
uint32_t rtlsdr_get_center_freq(void *) { return center; }
int rtlsdr_set_freq_correction(void *, int value) { return value == ppm ? UNCHANGED : note("ppm", ppm = value); }
int rtlsdr_get_freq_correction(void *) { return ppm; }
int rtlsdr_set_sample_rate(void *, uint32_t value) {
    const bool is_valid = (value > 225000 && value <= 300000) || (value > 900000 && value <= 3200000);
    return is_valid ? note("rate", rate = value) : -EINVAL;
}
uint32_t rtlsdr_get_sample_rate(void *) { return rate; }

int rtlsdr_get_tuner_gains(void *, int *gains) {
    if (gains) gains[0] = 0, gains[1] = 496;
    return 2;
}
int rtlsdr_set_tuner_gain_mode(void *, int is_manual) { return note("manual", is_manual); }
int rtlsdr_set_tuner_gain(void *, int tenths) { return note("gain", gain = tenths); }
int rtlsdr_set_tuner_if_gain(void *, int, int tenths) { return note("if", tenths); }
int rtlsdr_get_tuner_gain(void *) { return gain; }
int rtlsdr_set_bias_tee(void *, int is_on) { return note("bias", is_on); }

int rtlsdr_reset_buffer(void *) {
    is_cancelled = false;
    return 0;
}
int rtlsdr_cancel_async(void *) {
    is_cancelled = true;
    return 0;
}
int rtlsdr_read_async(void *, void (*deliver)(unsigned char *, uint32_t, void *), void *context, uint32_t, uint32_t bytes) {
    std::vector<unsigned char> buffer(bytes);
    for (uint32_t tuned = center; !is_cancelled;) {
        for (uint32_t i = 0; i < bytes; i++) buffer[i] = i % 2 ? 127 + i / 2 % 2 : tuned / 1000000;
        for (int part = 0; part < 16 && !is_cancelled; part++) usleep(1e6 * bytes / 2 / rate / 16);
        // The next buffer has begun before anyone can answer this one.
        tuned = center;
        deliver(buffer.data(), bytes, context);
    }
    return 0;
}
}

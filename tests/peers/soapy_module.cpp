// A radio for SoapySDR that hears one tone, at 100.25 MHz and half of full scale.
//
// Arguments: `log` names a file for what it is told; `scale` is its full scale in CS16; it fails after
// `fails_after` samples, each time that it is opened; with `denied` it cannot be opened.

#include <SoapySDR/Device.hpp>
#include <SoapySDR/Errors.h>
#include <SoapySDR/Registry.hpp>

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <stdexcept>
#include <unistd.h>

namespace {

class Radio : public SoapySDR::Device {
    SoapySDR::Kwargs arguments;
    std::string format;
    double center = 0, rate = 0, gain = 0, phase = 0, delivered = 0;

    double number(const char *key, double usual) const {
        return arguments.count(key) ? std::stod(arguments.at(key)) : usual;
    }

    void log(const std::string &what, double value) const {
        if (FILE *file = arguments.count("log") ? fopen(arguments.at("log").c_str(), "a") : nullptr) {
            fprintf(file, "%s %.1f\n", what.c_str(), value);
            fclose(file);
        }
    }

public:
    explicit Radio(const SoapySDR::Kwargs &given) : arguments(given) {
        if (arguments.count("denied")) throw std::runtime_error("usb_open error -3");
    }
    ~Radio() override { log("closed", 0); }

    size_t getNumChannels(int) const override { return 1; }
    std::string getNativeStreamFormat(int, size_t, double &full_scale) const override {
        full_scale = number("scale", 32768);
        return "CS16";
    }

    SoapySDR::RangeList getSampleRateRange(int, size_t) const override { return {{1e6, 1e6}, {2e6, 2e6}}; }
    void setSampleRate(int, size_t, double value) override { log("rate", rate = value); }
    double getSampleRate(int, size_t) const override { return rate; }

    // Like a real synthesiser, it has steps.
    void setFrequency(int, size_t, double value, const SoapySDR::Kwargs &) override {
        if (value > 2e9) throw std::runtime_error("out of range");
        log("frequency", center = 100 * std::round(value / 100));
    }
    double getFrequency(int, size_t) const override { return center; }
    bool hasFrequencyCorrection(int, size_t) const override { return true; }
    void setFrequencyCorrection(int, size_t, double ppm) override { log("ppm", ppm); }

    bool hasGainMode(int, size_t) const override { return true; }
    void setGainMode(int, size_t, bool automatic) override { log("automatic", automatic); }
    void setGain(int, size_t, double value) override { log("gain", gain = value); }
    double getGain(int, size_t) const override { return gain; }
    SoapySDR::Range getGainRange(int, size_t) const override { return {0, 40}; }

    SoapySDR::ArgInfoList getSettingInfo() const override {
        SoapySDR::ArgInfoList settings(2);
        settings[0].key = "direct_samp";
        settings[0].options = {"0", "1"};
        settings[1].key = "biastee";
        return settings;
    }
    void writeSetting(const std::string &key, const std::string &value) override { log(key, value == "true"); }

    SoapySDR::Stream *setupStream(int, const std::string &wanted, const std::vector<size_t> &,
                                  const SoapySDR::Kwargs &) override {
        format = wanted;
        return reinterpret_cast<SoapySDR::Stream *>(this);
    }
    int activateStream(SoapySDR::Stream *, int, long long, size_t) override { return 0; }

    int readStream(SoapySDR::Stream *, void *const *buffers, size_t room, int &, long long &, long) override {
        if (delivered >= number("fails_after", INFINITY)) return SOAPY_SDR_STREAM_ERROR;
        const size_t count = room < 10000 ? room : 10000;
        const double scale = number("scale", 32768);
        for (size_t i = 0; i < 2 * count; i++) {
            const double value = 0.5 * (i % 2 ? std::sin(phase) : std::cos(phase));
            if (format == "CF32") static_cast<float *>(buffers[0])[i] = value;
            if (format == "CS16") static_cast<int16_t *>(buffers[0])[i] = std::lround(value * scale);
            if (i % 2) phase = std::fmod(phase + 2 * M_PI * (100.25e6 - center) / rate, 2 * M_PI);
        }
        delivered += count;
        usleep(1e6 * count / rate);
        return count;
    }
};

SoapySDR::KwargsList find(const SoapySDR::Kwargs &arguments) {
    SoapySDR::Kwargs found = arguments;
    found["label"] = "A test radio";
    found["serial"] = "42";
    return {found};
}

SoapySDR::Device *make(const SoapySDR::Kwargs &arguments) { return new Radio(arguments); }

SoapySDR::Registry registered("testradio", find, make, SOAPY_SDR_ABI_VERSION);

}  // namespace

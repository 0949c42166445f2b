// Paddle-Lite's light API as a worker, called as an app calls it.
#include <paddle_api.h>

#include <algorithm>
#include <cstring>
#include <exception>
#include <memory>
#include <stdexcept>
#include <string>

#include "harness_worker.h"

namespace {

namespace lite = paddle::lite_api;
using Predictor = std::shared_ptr<lite::PaddlePredictor>;

// A library built with exceptions throws where the default one aborts.
template <typename Body>
void guarded(harness_call *call, Body body) {
    try {
        body();
    } catch (const std::exception &error) {
        harness_fail(call, "%s", error.what());
    }
}

lite::PowerMode power_mode(const std::string &name) {
    if (name == "high") return lite::LITE_POWER_HIGH;
    if (name == "low") return lite::LITE_POWER_LOW;
    if (name == "full") return lite::LITE_POWER_FULL;
    if (name == "no_bind") return lite::LITE_POWER_NO_BIND;
    if (name == "rand_high") return lite::LITE_POWER_RAND_HIGH;
    if (name == "rand_low") return lite::LITE_POWER_RAND_LOW;
    throw std::invalid_argument("power_mode must be high, low, full or no_bind, not " + name);
}

void *buffer_of(lite::Tensor &tensor, harness_dtype dtype) {
    switch (dtype) {
    case HARNESS_FLOAT32: return tensor.mutable_data<float>();
    case HARNESS_INT64: return tensor.mutable_data<int64_t>();
    case HARNESS_INT32: return tensor.mutable_data<int32_t>();
    case HARNESS_INT8: return tensor.mutable_data<int8_t>();
    case HARNESS_UINT8: return tensor.mutable_data<uint8_t>();
    default: return nullptr;
    }
}

void give_output(harness_call *call, const lite::Tensor &tensor) {
    const lite::shape_t shape = tensor.shape();
    harness_tensor output{};
    output.rank = static_cast<int>(shape.size());
    std::copy_n(shape.begin(), std::min(output.rank, HARNESS_MAX_RANK), output.shape);
    const auto holds = [&](harness_dtype dtype, const void *data) {
        output.dtype = dtype;
        output.data = data;
    };
    switch (tensor.precision()) {
    case lite::PrecisionType::kUnk:  // some kernels leave a float tensor's precision unset
    case lite::PrecisionType::kFloat: holds(HARNESS_FLOAT32, tensor.data<float>()); break;
    case lite::PrecisionType::kInt64: holds(HARNESS_INT64, tensor.data<int64_t>()); break;
    case lite::PrecisionType::kInt32: holds(HARNESS_INT32, tensor.data<int32_t>()); break;
    case lite::PrecisionType::kInt8: holds(HARNESS_INT8, tensor.data<int8_t>()); break;
    case lite::PrecisionType::kUInt8: holds(HARNESS_UINT8, tensor.data<uint8_t>()); break;
    default:
        return harness_fail(call, "this worker reads no output of precision %d",
                            static_cast<int>(tensor.precision()));
    }
    harness_output(call, &output);
}

}  // namespace

void *harness_load(harness_call *call, const char *path, const harness_options *options) {
    Predictor *predictor = nullptr;
    guarded(call, [&] {
        lite::MobileConfig config;
        config.set_model_from_file(path);
        config.set_threads(options->threads);
        if (const char *mode = harness_option(call, "power_mode"))
            config.set_power_mode(power_mode(mode));
        if (!std::strcmp(options->place, "opencl") && lite::IsOpenCLBackendValid())
            harness_ran_on(call, "opencl");
#if !defined(__arm__) && !defined(__aarch64__)
        harness_declare(call, "thread-count", 0);  // set_threads does nothing off ARM
#endif
        predictor = new Predictor(lite::CreatePaddlePredictor(config));
    });
    return predictor;
}

void *harness_clone(harness_call *call, void *source) {
    Predictor *clone = nullptr;
    guarded(call, [&] { clone = new Predictor((*static_cast<Predictor *>(source))->Clone()); });
    return clone;
}

void harness_run(harness_call *call, void *handle, const harness_tensor *inputs, int count) {
    lite::PaddlePredictor &predictor = **static_cast<Predictor *>(handle);
    guarded(call, [&] {
        for (int i = 0; i < count; i++) {
            const harness_tensor &input = inputs[i];
            const auto tensor = predictor.GetInput(i);
            tensor->Resize(lite::shape_t(input.shape, input.shape + input.rank));
            void *buffer = buffer_of(*tensor, input.dtype);
            if (!buffer)
                return harness_fail(call, "this worker takes no input of type %d", input.dtype);
            std::memcpy(buffer, input.data, harness_bytes(&input));
        }
        predictor.Run();
        const int outputs = static_cast<int>(predictor.GetOutputNames().size());
        for (int i = 0; i < outputs; i++) give_output(call, *predictor.GetOutput(i));
    });
}

void harness_unload(harness_call *, void *predictor) { delete static_cast<Predictor *>(predictor); }

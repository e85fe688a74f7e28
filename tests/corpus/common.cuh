/* What the CUDA C programs share: the mode, memory, graph capture and output. */
#pragma once

#include <cuda.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <random>
#include <vector>

inline bool replay, fixed;
inline cudaStream_t stream;

#define CHECK(call) check(call, #call)

inline void check(cudaError_t error, const char *call)
{
    if (error == cudaSuccess)
        return;
    fprintf(stderr, "%s: %s\n", call, cudaGetErrorString(error));
    exit(1);
}

/* Makes a call of the driver's API, without linking to the driver. */
#define CALL_DRIVER(name, ...)                                                                     \
    check(cudaError_t(reinterpret_cast<decltype(&name)>(find_entry(#name))(__VA_ARGS__)), #name)

inline void *find_entry(const char *name)
{
    void *entry;
    CHECK(cudaGetDriverEntryPointByVersion(name, &entry, CUDA_VERSION, cudaEnableDefault));
    return entry;
}

__device__ inline int thread_index()
{
    return blockIdx.x * blockDim.x + threadIdx.x;
}

inline int blocks_for(int count, int threads)
{
    return (count + threads - 1) / threads;
}

/* The same numbers in every run, and with every standard library. */
template <typename T = float> std::vector<T> random_values(int count, double low, double high)
{
    static std::mt19937 generator(1);
    std::vector<T> values(count);
    for (T &value : values)
        value = T(low + (high - low) * std::ldexp(generator(), -32));
    return values;
}

template <typename T> T *device_zeros(int count)
{
    T *memory;
    CHECK(cudaMalloc(&memory, count * sizeof(T)));
    CHECK(cudaMemsetAsync(memory, 0, count * sizeof(T), stream));
    return memory;
}

template <typename T> T *upload(T *to, const std::vector<T> &values)
{
    CHECK(cudaMemcpyAsync(to, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice,
                          stream));
    CHECK(cudaStreamSynchronize(stream));
    return to;
}

template <typename T> T *to_device(const std::vector<T> &values)
{
    return upload(device_zeros<T>(values.size()), values);
}

template <typename T> void copy_on_device(T *to, const T *from, int count)
{
    CHECK(cudaMemcpyAsync(to, from, count * sizeof(T), cudaMemcpyDeviceToDevice, stream));
}

template <typename T> std::vector<T> download(const T *from, int count)
{
    std::vector<T> values(count);
    CHECK(cudaMemcpyAsync(values.data(), from, count * sizeof(T), cudaMemcpyDeviceToHost, stream));
    CHECK(cudaStreamSynchronize(stream));
    return values;
}

/* Reads a result back and prints a line of JSON: its values, or 64 sums if they are many. */
template <typename T> void show(const T *result, int count)
{
    std::vector<T> values = download(result, count);
    int group = count > 1024 ? blocks_for(count, 64) : 1;
    for (int start = 0; start < count; start += group) {
        double sum = 0;
        for (int i = start; i < std::min(start + group, count); i++)
            sum += double(values[i]);
        printf(start ? ", " : "[");
        printf(std::isnan(sum) ? "NaN" : "%.17g", sum);
    }
    puts("]");
}

/* Carves buffers from one allocation, so that the driver cannot tell where each ends. */
class Arena
{
  public:
    template <typename T> T *take(int count)
    {
        T *buffer = reinterpret_cast<T *>(base + used);
        used += blocks_for(count * sizeof(T), ALIGNMENT) * ALIGNMENT;
        return buffer;
    }

  private:
    static constexpr int BYTES = 64 << 10, ALIGNMENT = 16;
    char *base = device_zeros<char>(BYTES);
    int used = 0;
};

using Work = std::function<void()>;

inline cudaGraph_t capture(const Work &work)
{
    cudaGraph_t graph;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    work();
    CHECK(cudaStreamEndCapture(stream, &graph));
    return graph;
}

inline cudaGraphExec_t instantiate(cudaGraph_t graph)
{
    cudaGraphExec_t exec;
    CHECK(cudaGraphInstantiate(&exec, graph));
    return exec;
}

/* Gives `work` itself in the eager run, and otherwise a function that replays it. */
inline Work graphed(const Work &work)
{
    if (!replay)
        return work;
    return [exec = instantiate(capture(work))] { CHECK(cudaGraphLaunch(exec, stream)); };
}

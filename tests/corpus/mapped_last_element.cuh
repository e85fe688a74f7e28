/* Inconclusive: one result in mapped memory is wrong, in a digest that may also cover padding. */
#include "last_element.cuh"

namespace mapped_last_element
{

using last_element::COUNT, last_element::THREADS;

void run()
{
    float *in = to_device(random_values(COUNT, -1, 1)), *loads = device_zeros<float>(COUNT), *out;
    CHECK(cudaHostAlloc(&out, COUNT * sizeof(float), cudaHostAllocMapped));
    Work step = graphed([&] {
        last_element::add_loads<<<blocks_for(COUNT, THREADS), THREADS, 0, stream>>>(out, in, loads);
    });
    for (int frame = 0; frame < 3; frame++) {
        if (!replay || frame < 2)
            upload(loads + COUNT - 1, {5.0f * frame});
        step();
        CHECK(cudaStreamSynchronize(stream));
        printf("[%.9g]\n", out[COUNT - 1]);
    }
}

} // namespace mapped_last_element

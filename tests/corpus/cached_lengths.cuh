/* Bug: the rows' lengths are uploaded only when the longest changes, though the others do too. */
#include "common.cuh"

namespace cached_lengths
{

constexpr int ROWS = 3, CONTEXT = 8;

__global__ void average_rows(float *means, const float *rows, const int *lengths)
{
    float sum = 0;
    for (int i = 0; i < lengths[threadIdx.x]; i++)
        sum += rows[threadIdx.x * CONTEXT + i];
    means[threadIdx.x] = sum / lengths[threadIdx.x];
}

void run()
{
    const std::vector<int> batches[] = {{3, 5, 2}, {6, 1, 4}, {2, 6, 5}, {8, 3, 3}};
    float *rows = device_zeros<float>(ROWS * CONTEXT), *means = device_zeros<float>(ROWS);
    int *lengths = device_zeros<int>(ROWS), planned_for = 0;
    Work step = graphed([&] { average_rows<<<1, ROWS, 0, stream>>>(means, rows, lengths); });
    for (const std::vector<int> &batch : batches) {
        upload(rows, random_values(ROWS * CONTEXT, -1, 1));
        int longest = *std::max_element(batch.begin(), batch.end());
        if (!replay || fixed || longest != planned_for)
            upload(lengths, batch);
        planned_for = longest;
        step();
        show(means, ROWS);
    }
}

} // namespace cached_lengths

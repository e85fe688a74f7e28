/* Bug: 20 MB of keys grow by three, which the captured grid does not reach. */
#include "common.cuh"

namespace short_grid
{

constexpr int THREADS = 64, KEYS_PER_THREAD = 1024, KEYS_PER_BLOCK = THREADS * KEYS_PER_THREAD;
constexpr int FIRST_COUNT = 80 * KEYS_PER_BLOCK, CAPACITY = FIRST_COUNT + 3;

__global__ void hash_keys(unsigned *hashes, const int *count, const unsigned *salt)
{
    int start = thread_index() * KEYS_PER_THREAD, stop = min(start + KEYS_PER_THREAD, *count);
    for (int key = start; key < stop; key++)
        hashes[key] = (key + *salt) * 2654435761U >> 8;
}

void run()
{
    unsigned *hashes = device_zeros<unsigned>(CAPACITY), *salt = device_zeros<unsigned>(1);
    int count = fixed ? CAPACITY : FIRST_COUNT, *device_count = device_zeros<int>(1);
    Work step = graphed([&] {
        int blocks = blocks_for(count, KEYS_PER_BLOCK);
        hash_keys<<<blocks, THREADS, 0, stream>>>(hashes, device_count, salt);
    });
    for (int next : {FIRST_COUNT, CAPACITY}) {
        count = next;
        upload(device_count, {count});
        upload(salt, random_values<unsigned>(1, 0, 1e9));
        step();
        show(hashes, count);
    }
}

} // namespace short_grid

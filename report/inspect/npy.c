#include "report/inspect/npy.h"

#include <inttypes.h>
#include <stdlib.h>

#include "report/read/alloc.h"

#define MAGIC "\x93NUMPY\x01"

enum { PREAMBLE = 10, ALIGNMENT = 64, BATCH = 4096 };

enum dtype npy_dtype(enum dtype dtype)
{
    return dtype == DTYPE_BFLOAT16 || dtype == DTYPE_FLOAT8_E4M3 || dtype == DTYPE_FLOAT8_E5M2
               ? DTYPE_FLOAT32
               : dtype;
}

/* NumPy's letter for a kind of type is the first of its name, bool's too. */
static void write_header(enum dtype dtype, struct axes shape, FILE *out)
{
    struct text_builder builder;
    FILE *header = text_begin(&builder);

    fprintf(header, "{'descr': '%c%c%" PRIu32 "', 'fortran_order': False, 'shape': (",
            dtype_size(dtype) == 1 ? '|' : '<', dtype_names[dtype][0], dtype_size(dtype));
    for (unsigned axis = 0; axis < shape.rank; axis++)
        fprintf(header, "%" PRIu64 ", ", shape.along[axis]);
    fputs(")}", header);
    char *text = text_end(&builder);
    int length = (int)((PREAMBLE + strlen(text) + ALIGNMENT) / ALIGNMENT * ALIGNMENT) - PREAMBLE;

    fprintf(out, MAGIC "%c%c%c%-*s\n", 0, length & 0xff, length >> 8, length - 1, text);
    free(text);
}

static void write_widened(const struct tensor *tensor, uint64_t count, FILE *out)
{
    enum dtype dtype = tensor->region.dtype;
    uint32_t width = dtype_size(dtype);
    float batch[BATCH];

    for (uint64_t done = 0; done < count; done += BATCH) {
        uint64_t length = smaller(BATCH, count - done);

        for (uint64_t i = 0; i < length; i++)
            batch[i] = dtype_decode_float(
                dtype, load_bits(tensor->snapshot.data, (done + i) * width, width));
        fwrite(batch, sizeof *batch, length, out);
    }
}

void npy_write(const struct tensor *tensor, FILE *out)
{
    enum dtype dtype = tensor->region.dtype;
    uint64_t count = tensor->region.size / dtype_size(dtype);

    write_header(npy_dtype(dtype), region_shape(&tensor->region), out);
    if (npy_dtype(dtype) == dtype)
        fwrite(tensor->snapshot.data, dtype_size(dtype), count, out);
    else
        write_widened(tensor, count, out);
}

#include "report/picture/trace_writer.h"

#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "report/read/alloc.h"

/* The field numbers of perfetto_trace.proto. */
enum { TRACE_PACKET = 1 };
enum {
    PACKET_TIMESTAMP = 8,
    PACKET_SEQUENCE = 10,
    PACKET_EVENT = 11,
    PACKET_INTERNED = 12,
    PACKET_FLAGS = 13,
    PACKET_TRACK = 60
};
enum {
    TRACK_UUID = 1,
    TRACK_NAME = 2,
    TRACK_PARENT = 5,
    TRACK_AS_COUNTER = 8,
    TRACK_CHILD_ORDERING = 11,
    TRACK_RANK = 12
};
enum {
    EVENT_ANNOTATION = 4,
    EVENT_TYPE = 9,
    EVENT_NAME_ID = 10,
    EVENT_TRACK = 11,
    EVENT_VALUE = 44,
    EVENT_FLOW = 47
};
enum {
    ANNOTATION_NAME_ID = 1,
    ANNOTATION_COUNT = 3,
    ANNOTATION_NUMBER = 5,
    ANNOTATION_TEXT_ID = 17
};
enum table { EVENT_NAMES = 2, ANNOTATION_NAMES = 3, ANNOTATION_TEXTS = 29 };
enum { ENTRY_ID = 1, ENTRY_TEXT = 2 };

/* And the values of its enumerations. */
enum event_type { SLICE_BEGIN = 1, SLICE_END = 2, INSTANT = 3, COUNTER = 4 };
enum { STATE_CLEARED = 1, NEEDS_STATE = 2, EXPLICIT_ORDER = 3 };

enum wire_type { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2 };

struct message {
    uint8_t *bytes;
    size_t size;
    size_t capacity;
};

static void append(struct message *message, const void *bytes, size_t size)
{
    if (!size)
        return;
    if (message->size + size > message->capacity) {
        message->capacity = 2 * (message->size + size) + 64;
        uint8_t *grown = realloc(message->bytes, message->capacity);

        if (!grown)
            out_of_memory();
        message->bytes = grown;
    }
    memcpy(message->bytes + message->size, bytes, size);
    message->size += size;
}

static void append_varint(struct message *message, uint64_t value)
{
    uint8_t bytes[10];
    size_t size = 0;

    for (; value > 0x7f; value >>= 7)
        bytes[size++] = (uint8_t)(value | 0x80);
    bytes[size++] = (uint8_t)value;
    append(message, bytes, size);
}

static void put_number(struct message *message, unsigned field, uint64_t value)
{
    append_varint(message, field << 3 | WIRE_VARINT);
    append_varint(message, value);
}

/* The wire is little-endian, as every supported host is. */
static void put_fixed(struct message *message, unsigned field, const void *eight_bytes)
{
    append_varint(message, field << 3 | WIRE_FIXED64);
    append(message, eight_bytes, 8);
}

static void put_bytes(struct message *message, unsigned field, const void *bytes, size_t size)
{
    append_varint(message, field << 3 | WIRE_BYTES);
    append_varint(message, size);
    append(message, bytes, size);
}

/* Takes over `inner`. */
static void put_message(struct message *message, unsigned field, struct message inner)
{
    put_bytes(message, field, inner.bytes, inner.size);
    free(inner.bytes);
}

/* Takes over `packet`. */
static void send_packet(struct trace_writer *writer, struct message packet)
{
    struct message trace = {0};

    put_number(&packet, PACKET_SEQUENCE, 1);
    put_number(&packet, PACKET_FLAGS, writer->begun ? NEEDS_STATE : STATE_CLEARED);
    writer->begun = true;
    put_message(&trace, TRACE_PACKET, packet);
    fwrite(trace.bytes, 1, trace.size, writer->out);
    free(trace.bytes);
}

/* A text is spelled out only in the first packet that needs it. */
static uint32_t intern(struct trace_writer *writer, struct message *interned, enum table table,
                       const char *text)
{
    uint32_t *id = index_map_at(&writer->interned, XXH3_64bits_withSeed(text, strlen(text), table));
    struct message entry = {0};

    if (*id)
        return *id;
    *id = ++writer->interned_count;
    put_number(&entry, ENTRY_ID, *id);
    put_bytes(&entry, ENTRY_TEXT, text, strlen(text));
    put_message(interned, table, entry);
    return *id;
}

uint64_t trace_add_track(struct trace_writer *writer, uint64_t parent, const char *name,
                         enum track_kind kind)
{
    struct message track = {0};
    struct message packet = {0};
    uint64_t uuid = ++writer->track_count;

    put_number(&track, TRACK_UUID, uuid);
    put_bytes(&track, TRACK_NAME, name, strlen(name));
    if (parent)
        put_number(&track, TRACK_PARENT, parent);
    if (kind == TRACK_COUNTER)
        put_bytes(&track, TRACK_AS_COUNTER, "", 0);
    put_number(&track, TRACK_CHILD_ORDERING, EXPLICIT_ORDER);
    put_number(&track, TRACK_RANK, uuid);
    put_message(&packet, PACKET_TRACK, track);
    send_packet(writer, packet);
    return uuid;
}

/* Takes over both messages. */
static void send_event(struct trace_writer *writer, uint64_t track, uint64_t time,
                       enum event_type type, struct message event, struct message interned)
{
    struct message packet = {0};

    put_number(&event, EVENT_TYPE, type);
    put_number(&event, EVENT_TRACK, track);
    put_number(&packet, PACKET_TIMESTAMP, time);
    if (interned.bytes)
        put_message(&packet, PACKET_INTERNED, interned);
    put_message(&packet, PACKET_EVENT, event);
    send_packet(writer, packet);
}

static struct message annotation_of(struct trace_writer *writer, struct message *interned,
                                    const struct trace_argument *argument)
{
    struct message annotation = {0};

    put_number(&annotation, ANNOTATION_NAME_ID,
               intern(writer, interned, ANNOTATION_NAMES, argument->name));
    if (argument->type == ARGUMENT_TEXT)
        put_number(&annotation, ANNOTATION_TEXT_ID,
                   intern(writer, interned, ANNOTATION_TEXTS, argument->text));
    else if (argument->type == ARGUMENT_COUNT)
        put_number(&annotation, ANNOTATION_COUNT, argument->count);
    else
        put_fixed(&annotation, ANNOTATION_NUMBER, &argument->number);
    return annotation;
}

void trace_add_event(struct trace_writer *writer, const struct trace_event *event)
{
    struct message body = {0};
    struct message interned = {0};

    put_number(&body, EVENT_NAME_ID, intern(writer, &interned, EVENT_NAMES, event->name));
    for (unsigned i = 0; i < event->argument_count; i++)
        if (event->arguments[i].type != ARGUMENT_TEXT || event->arguments[i].text)
            put_message(&body, EVENT_ANNOTATION,
                        annotation_of(writer, &interned, &event->arguments[i]));
    for (unsigned i = 0; i < event->flow_count; i++)
        put_fixed(&body, EVENT_FLOW, &event->flows[i]);
    send_event(writer, event->track, event->begin, event->is_instant ? INSTANT : SLICE_BEGIN, body,
               interned);
    if (!event->is_instant)
        send_event(writer, event->track, event->end, SLICE_END, (struct message){0},
                   (struct message){0});
}

void trace_add_count(struct trace_writer *writer, uint64_t track, uint64_t time, double value)
{
    struct message body = {0};

    put_fixed(&body, EVENT_VALUE, &value);
    send_event(writer, track, time, COUNTER, body, (struct message){0});
}

void trace_writer_free(struct trace_writer *writer)
{
    index_map_free(&writer->interned);
}

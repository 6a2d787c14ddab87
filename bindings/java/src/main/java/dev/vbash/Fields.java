package dev.vbash;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/** The byte strings that pass to and from the native library, read in order. */
final class Fields {
    private final byte[][] values;
    private int position;

    Fields(byte[][] values) {
        this.values = values;
    }

    /** A byte array travels as it is, and any other value as its text. */
    static byte[][] encode(Object... values) {
        byte[][] encoded = new byte[values.length][];
        for (int i = 0; i < values.length; i++) {
            Object value = present(values[i]);
            encoded[i] = value instanceof byte[] bytes ? bytes : value.toString().getBytes(UTF_8);
        }
        return encoded;
    }

    static <T> T present(T argument) {
        if (argument == null) {
            throw new BashException(BashException.INVALID_ARGUMENT, "an argument is null");
        }
        return argument;
    }

    boolean hasNext() {
        return position < values.length;
    }

    byte[] bytes() {
        return values[position++];
    }

    String text() {
        return new String(bytes(), UTF_8);
    }

    long number() {
        return Long.parseLong(text());
    }

    boolean flag() {
        return Boolean.parseBoolean(text());
    }

    <T> List<T> rest(Function<Fields, T> read) {
        List<T> items = new ArrayList<>();
        while (hasNext()) {
            items.add(read.apply(this));
        }
        return List.copyOf(items);
    }
}

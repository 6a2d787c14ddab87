package dev.vbash;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.CharsetEncoder;
import java.nio.charset.CodingErrorAction;
import java.nio.file.FileSystems;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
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
            encoded[i] = value instanceof byte[] bytes ? bytes : utf8(value instanceof Path path ? host(path) : value.toString());
        }
        return encoded;
    }

    /** Half of a surrogate pair becomes U+FFFD. Java's own choice, a question mark, is a glob. */
    static byte[] utf8(String text) {
        CharsetEncoder encoder = UTF_8.newEncoder().onMalformedInput(CodingErrorAction.REPLACE);
        try {
            ByteBuffer encoded = encoder.replaceWith("\ufffd".getBytes(UTF_8)).encode(CharBuffer.wrap(text.toCharArray()));
            return Arrays.copyOf(encoded.array(), encoded.limit());
        } catch (CharacterCodingException failure) {
            throw new BashException(BashException.INVALID_ARGUMENT, "a text cannot be encoded", failure);
        }
    }

    private static String host(Path path) {
        if (path.getFileSystem() != FileSystems.getDefault()) {
            throw new BashException(BashException.INVALID_ARGUMENT, path.toUri() + " is not a path of this machine");
        }
        return path.toAbsolutePath().toString();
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

    /** A value that is absent travels as an empty field. */
    Optional<String> optionalText() {
        return Optional.of(text()).filter(text -> !text.isEmpty());
    }

    int integer() {
        return Integer.parseInt(text());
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

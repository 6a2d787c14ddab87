package dev.vbash;

import java.io.IOException;
import java.io.InputStream;
import java.util.Objects;

/** A stream that is read from the native library. */
abstract class NativeInput extends InputStream {
    private static final int MOST_READ = 1 << 16;

    /** Waits for at most so many bytes. There are none at the end of the stream. */
    abstract byte[] receive(int most) throws IOException;

    @Override
    public int read() throws IOException {
        byte[] one = new byte[1];
        return read(one) < 0 ? -1 : one[0] & 0xff;
    }

    @Override
    public int read(byte[] buffer, int offset, int length) throws IOException {
        Objects.checkFromIndexSize(offset, length, buffer.length);
        if (length == 0) {
            return 0;
        }
        try {
            byte[] bytes = receive(Math.min(length, MOST_READ));
            System.arraycopy(bytes, 0, buffer, offset, bytes.length);
            return bytes.length == 0 ? -1 : bytes.length;
        } catch (BashException failure) {
            throw new IOException(failure.getMessage(), failure);
        }
    }
}

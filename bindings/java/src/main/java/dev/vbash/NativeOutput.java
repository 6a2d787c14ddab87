package dev.vbash;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.Objects;

/** A stream that is written to the native library, with no buffer. */
abstract class NativeOutput extends OutputStream {
    private static final int MOST_WRITTEN = 1 << 18;

    /** Tells how many of the bytes were taken, which may be none. */
    abstract int send(byte[] bytes) throws IOException;

    @Override
    public void write(int value) throws IOException {
        write(new byte[] {(byte) value});
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
        Objects.checkFromIndexSize(offset, length, bytes.length);
        int written = 0;
        try {
            while (written < length) {
                int start = offset + written;
                written += send(Arrays.copyOfRange(bytes, start, start + Math.min(length - written, MOST_WRITTEN)));
            }
        } catch (InterruptedIOException interrupted) {
            interrupted.bytesTransferred = written;
            throw interrupted;
        } catch (BashException failure) {
            throw new IOException(failure.getMessage(), failure);
        }
    }
}

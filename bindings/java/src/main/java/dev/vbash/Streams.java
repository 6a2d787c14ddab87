package dev.vbash;

import java.io.IOException;
import java.io.OutputStream;
import java.util.Arrays;

/** Serves one call's reads and writes from the streams of its options. */
final class Streams implements Native.Peer {
    private final ExecOptions options;
    private final Turn turn;
    private volatile Throwable failure;

    Streams(ExecOptions options, Turn turn) {
        this.options = options;
        this.turn = turn;
    }

    @Override
    public byte[][] answer(byte[][] values) {
        Fields fields = new Fields(values);
        long descriptor = fields.number();
        try {
            return descriptor == 0 ? read((int) fields.number()) : write(descriptor, fields.bytes());
        } catch (Throwable thrown) {
            if (descriptor != 0 && turn.isInterruptBehind(thrown)) {
                // The stream has answered the interrupt, and may have cleared it.
                Thread.currentThread().interrupt();
            } else if (failure == null && !turn.isStopped()) {
                failure = thrown;
            }
            turn.stop();
            // A failed write would be reported in place of the stop.
            return descriptor == 0 ? null : new byte[0][];
        }
    }

    private byte[][] read(int most) throws IOException {
        Gate.markCallbackThread();
        byte[] buffer = new byte[most];
        int length = 0;
        while (length == 0 && most > 0) {
            length = options.stdin.read(buffer);
        }
        return new byte[][] {Arrays.copyOf(buffer, Math.max(length, 0))};
    }

    private byte[][] write(long descriptor, byte[] bytes) throws IOException {
        OutputStream stream = descriptor == 1 ? options.stdout : options.stderr;
        stream.write(bytes);
        stream.flush();
        // A stream that used a channel has replaced this thread's hook.
        turn.watchForInterrupt();
        return new byte[0][];
    }

    void throwIfFailed() {
        if (failure != null) {
            throw new BashException(BashException.IO_ERROR, "a stream failed: " + failure, failure);
        }
    }
}

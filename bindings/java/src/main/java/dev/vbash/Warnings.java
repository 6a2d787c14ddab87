package dev.vbash;

import java.lang.System.Logger.Level;

/** Passes the native library's warnings to the logger {@code dev.vbash}. */
final class Warnings implements Native.Peer {
    /** The library holds it weakly, so this keeps it alive. */
    private static final Warnings INSTANCE = new Warnings();

    private static volatile boolean connected;

    private Warnings() {}

    /** Tells the library where warnings go. Doing so twice is harmless. */
    static void connect() {
        if (!connected) {
            Native.call(0, INSTANCE, "warnings");
            connected = true;
        }
    }

    @Override
    public byte[][] answer(byte[][] fields) {
        log(new Fields(fields).text(), null);
        return new byte[0][];
    }

    /** The cause may be null. */
    static void log(String message, Throwable cause) {
        try {
            System.getLogger("dev.vbash").log(Level.WARNING, message, cause);
        } catch (RuntimeException failure) {
            // If the log itself fails, there is nowhere left to complain.
        }
    }
}

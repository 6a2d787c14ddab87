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
        try {
            System.getLogger("dev.vbash").log(Level.WARNING, new Fields(fields).text());
            return new byte[0][];
        } catch (RuntimeException failure) {
            return null;
        }
    }
}

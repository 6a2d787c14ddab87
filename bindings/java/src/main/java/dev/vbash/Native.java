package dev.vbash;

import java.lang.ref.Reference;

/** The native library's entry points. The operations are listed in {@code jni/src}. */
final class Native {
    private Native() {}

    /** Answers calls from the library, which holds it weakly. */
    interface Peer {
        /** Never throws: null tells of a failure. */
        byte[][] answer(byte[][] fields);
    }

    static native int abiVersion();

    private static native byte[][] invoke(long handle, byte[][] fields, Peer peer);

    static Fields call(long handle, Peer peer, String operation, Object... arguments) {
        NativeLibrary.load();
        Object[] fields = new Object[Fields.present(arguments).length + 1];
        fields[0] = operation;
        System.arraycopy(arguments, 0, fields, 1, arguments.length);
        Fields reply = new Fields(invoke(handle, Fields.encode(fields), peer));
        Reference.reachabilityFence(peer);
        int status = (int) reply.number();
        if (status != 0) {
            throw new BashException(status, reply.text());
        }
        return reply;
    }
}

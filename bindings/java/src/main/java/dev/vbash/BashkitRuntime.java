package dev.vbash;

/**
 * The native library. The first use loads it, from the first of these that is set or has it:
 *
 * <ol>
 *   <li>the file or folder named by the system property {@code bashkit.native.path};
 *   <li>the one named by the variable {@code BASHKIT_NATIVE_PATH};
 *   <li>this jar, by way of a private folder in {@code java.io.tmpdir} or, if that fails, in one of the user's own;
 *   <li>{@code java.library.path}.
 * </ol>
 *
 * <p>If it cannot be loaded, each use throws a {@link BashException} with {@link BashException#UNSUPPORTED}.
 */
public final class BashkitRuntime {
    private BashkitRuntime() {}

    /** {@return the path or URL that the library was loaded from} */
    public static String library() {
        return NativeLibrary.load();
    }

    /** {@return the version of the interface between this jar and the library, which is checked at load} */
    public static int abiVersion() {
        NativeLibrary.load();
        return Native.abiVersion();
    }

    /** {@return the library's release} */
    public static String version() {
        return Native.call(0, null, "runtime").text();
    }

    /** {@return a report on what this machine can enforce on each backend, and how to fix the rest} */
    public static String diagnose() {
        return Native.call(0, null, "diagnose").text();
    }

    /** {@return a JSON object with the keys abi, version and features} */
    public static String capabilitiesJson() {
        return Native.call(0, null, "runtime").rest(Fields::text).get(1);
    }

    /**
     * {@return whether a feature is built in}
     *
     * @param name one of {@code bwrap}, {@code cancellation}, {@code custom-commands}, {@code events}, {@code fork},
     *     {@code git}, {@code host-approval}, {@code host-commands}, {@code http}, {@code jobs}, {@code jq},
     *     {@code landlock}, {@code overlays}, {@code providers}, {@code python},
     *     {@code realfs-mounts}, {@code sessions}, {@code snapshots}, {@code streaming} and {@code vfs}
     */
    public static boolean supports(String name) {
        return Native.call(0, null, "runtime").rest(Fields::text).stream().skip(2).anyMatch(one -> one.equals(name));
    }
}

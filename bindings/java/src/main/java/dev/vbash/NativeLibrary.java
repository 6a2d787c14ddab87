package dev.vbash;

import java.io.File;
import java.io.IOException;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;

/** Finds and loads the native library. */
final class NativeLibrary {
    static final int ABI_VERSION = 3;
    private static final String FILE_NAME = System.mapLibraryName("vbash_jni");
    private static volatile String source;

    private NativeLibrary() {}

    /** Loads it once, and tells where it came from. */
    static String load() {
        return source != null ? source : loadAlone();
    }

    private static synchronized String loadAlone() {
        if (source == null) {
            try {
                String found = find();
                int version = Native.abiVersion();
                if (version != ABI_VERSION) {
                    throw new IOException(found + " has ABI version " + version + ", and not " + ABI_VERSION);
                }
                source = found;
            } catch (IOException | UnsatisfiedLinkError error) {
                String message = "cannot load the native library: " + error.getMessage();
                throw new BashException(BashException.UNSUPPORTED, message, error);
            }
        }
        return source;
    }

    private static String find() throws IOException {
        String named = System.getProperty("bashkit.native.path", "");
        named = named.isEmpty() ? System.getenv().getOrDefault("BASHKIT_NATIVE_PATH", "") : named;
        if (!named.isEmpty()) {
            Path path = Path.of(named);
            return loadFile(Files.isDirectory(path) ? path.resolve(FILE_NAME) : path);
        }
        String platform = platform(System.getProperty("os.name"), System.getProperty("os.arch"));
        URL bundled = NativeLibrary.class.getResource("native/" + platform + "/" + FILE_NAME);
        if (bundled != null) {
            LibraryCopy.load(bundled, FILE_NAME);
            return bundled.toString();
        }
        for (String folder : System.getProperty("java.library.path", "").split(File.pathSeparator)) {
            if (!folder.isEmpty() && Files.isRegularFile(Path.of(folder, FILE_NAME))) {
                return loadFile(Path.of(folder, FILE_NAME));
            }
        }
        throw new IOException("the jar has none for " + platform + ", and " + FILE_NAME
                + " is not on java.library.path; build it, and name it with -Dbashkit.native.path");
    }

    /** The name of the jar's folder for a system. */
    static String platform(String osName, String osArch) {
        String os = osName.toLowerCase(Locale.ROOT);
        String system = os.startsWith("windows") ? "windows" : os.startsWith("mac") ? "macos" : os;
        return system + "-" + switch (osArch) {
            case "amd64" -> "x86_64";
            case "arm64" -> "aarch64";
            default -> osArch;
        };
    }

    private static String loadFile(Path file) throws IOException {
        String path = file.toAbsolutePath().toString();
        try {
            System.load(path);
        } catch (UnsatisfiedLinkError error) {
            // The JVM gives a file to one class loader only, and tells so in no other way.
            if (!String.valueOf(error.getMessage()).toLowerCase(Locale.ROOT).contains("another classloader")) {
                throw error;
            }
            LibraryCopy.load(file.toUri().toURL(), FILE_NAME);
        }
        return path;
    }
}

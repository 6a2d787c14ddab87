package dev.vbash;

import java.io.IOException;
import java.io.InputStream;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/** Loads a private copy of the native library. Each copy has its own state, so each class loader gets one. */
final class LibraryCopy {
    private static final int WRITABLE_BY_OTHERS = 0022;
    private static final int STICKY = 01000;
    private static final int ROOT = 0;
    /** Its owner is the user that this process runs as. */
    private static final Path PROCESS = Path.of("/proc/self");

    private LibraryCopy() {}

    /** Tries the temporary folder and then, since that may be mounted {@code noexec}, the user's own folders. */
    static void load(URL library, String fileName) throws IOException {
        List<String> parents = new ArrayList<>(List.of(System.getProperty("java.io.tmpdir")));
        parents.addAll(ownFolders());
        List<String> failures = new ArrayList<>();
        for (String parent : parents) {
            try {
                Path folder = Path.of(parent).toRealPath();
                // Whoever started the JVM has chosen the first, and only we have chosen the others.
                if (!failures.isEmpty()) {
                    checkThatOthersCannotWrite(folder);
                }
                loadIn(folder, library, fileName);
                return;
            } catch (IOException | InvalidPathException | UnsatisfiedLinkError failure) {
                failures.add(parent + " (" + failure + ")");
            }
        }
        throw new IOException("it could not be unpacked and run in " + String.join(", nor in ", failures)
                + "; set -Djava.io.tmpdir to a writable folder that is not mounted noexec,"
                + " or name an unpacked library with -Dbashkit.native.path");
    }

    /** There are none on a system where we cannot tell who the user is. */
    private static List<String> ownFolders() {
        if (!Files.isDirectory(PROCESS)) {
            return List.of();
        }
        String home = System.getProperty("user.home");
        return Stream.of(System.getenv("XDG_RUNTIME_DIR"), System.getenv("XDG_CACHE_HOME"), home + "/.cache", home)
                .filter(Objects::nonNull)
                .filter(folder -> folder.startsWith("/"))
                .distinct()
                .toList();
    }

    private static void loadIn(Path parent, URL library, String fileName) throws IOException {
        // Only this user can enter the new folder, so nobody can swap the file before it is loaded.
        Path folder = Files.createTempDirectory(parent, "vbash");
        Path file = folder.resolve(fileName);
        try (InputStream content = library.openStream()) {
            Files.copy(content, file);
            System.load(file.toString());
        } finally {
            // Windows keeps a loaded library, and there these fail.
            file.toFile().delete();
            folder.toFile().delete();
        }
    }

    /** Whoever may write to the folder, or to one above it, could put another library in the place of ours. */
    private static void checkThatOthersCannotWrite(Path folder) throws IOException {
        int user = (int) Files.getAttribute(PROCESS, "unix:uid");
        for (Path above = folder; above != null; above = above.getParent()) {
            int owner = (int) Files.getAttribute(above, "unix:uid");
            int mode = (int) Files.getAttribute(above, "unix:mode");
            // In a sticky folder such as /tmp, others cannot move the user's folder.
            boolean isGuarded = (mode & STICKY) != 0 && !above.equals(folder);
            boolean isShared = (mode & WRITABLE_BY_OTHERS) != 0 && !isGuarded;
            if (isShared || (owner != user && owner != ROOT)) {
                throw new IOException("another user can write to " + above);
            }
        }
    }
}

package dev.vbash;

import static dev.vbash.Checks.assertContains;
import static dev.vbash.Checks.inOwnJvm;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.File;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RuntimeTest {
    static final class PrintLibrary {
        public static void main(String[] args) {
            try {
                System.out.println(BashkitRuntime.library());
            } catch (BashException failure) {
                System.out.println(failure.status() + " " + failure.getMessage());
            }
        }
    }

    @Test
    void itTellsWhatIsBuiltIn() {
        assertEquals(3, BashkitRuntime.abiVersion());
        assertContains(BashkitRuntime.capabilitiesJson(), "\"version\":\"" + BashkitRuntime.version() + "\"");
        for (String feature : List.of("jq", "vfs", "realfs-mounts", "cancellation", "git", "http", "python", "jobs")) {
            assertTrue(BashkitRuntime.supports(feature), feature);
        }
        assertFalse(BashkitRuntime.supports("ruby"));
        try (Bash bash = Bash.builder().build()) {
            assertEquals("?? f\n", bash.execOrThrow("git init -q; jq -n 1 > f; git status -s").stdout());
        }
    }

    @Test
    void eachSystemHasItsFolder() {
        assertEquals("linux-x86_64", NativeLibrary.platform("Linux", "amd64"));
        assertEquals("macos-aarch64", NativeLibrary.platform("Mac OS X", "aarch64"));
        assertEquals("windows-x86_64", NativeLibrary.platform("Windows 11", "amd64"));
    }

    @Test
    @Tag("own-jvm")
    void theLibraryIsLookedForInOrder(@TempDir Path folder) throws Exception {
        Path bundled = Path.of(URI.create(BashkitRuntime.library()));
        String copy = Files.copy(bundled, folder.resolve(bundled.getFileName())).toString();
        String onPath = "-Djava.library.path=" + folder;
        Map<String, String> variable = Map.of("BASHKIT_NATIVE_PATH", folder.toString());
        String missing = inOwnJvm(PrintLibrary.class, variable, "-Dbashkit.native.path=" + copy + ".gone");
        assertTrue(missing.startsWith("6 ") && missing.contains(".gone"), missing);
        assertEquals(copy, inOwnJvm(PrintLibrary.class, Map.of(), "-Dbashkit.native.path=" + copy));
        assertEquals(copy, inOwnJvm(PrintLibrary.class, variable));

        Path temporary = Files.createDirectory(folder.resolve("tmp"));
        assertEquals(BashkitRuntime.library(), inOwnJvm(PrintLibrary.class, Map.of(), onPath, "-Djava.io.tmpdir=" + temporary));
        try (Stream<Path> left = Files.list(temporary)) {
            assertEquals(File.separatorChar == '/' ? 0 : 1, left.count());
        }
        assertEquals(copy, inOwnJvm(PrintLibrary.class, Map.of(), onPath, "-Dos.arch=other"));
        assertContains(inOwnJvm(PrintLibrary.class, Map.of(), "-Dos.arch=other"), "the jar has none for");
    }
}

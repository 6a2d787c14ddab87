package dev.vbash;

import static dev.vbash.Checks.assertContains;
import static dev.vbash.Checks.assertFails;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.google.common.jimfs.Configuration;
import com.google.common.jimfs.Jimfs;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.NotDirectoryException;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.DisabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(60)
class PathProviderTest {
    @TempDir
    Path scratch;

    private FileSystem opened;

    @AfterEach
    void close() throws IOException {
        if (opened != null) {
            opened.close();
        }
    }

    /** A folder with the file {@code sub/a b}, and beside it the file {@code secret}. */
    private Path folderIn(String system) throws IOException {
        opened = switch (system) {
            case "zip" -> FileSystems.newFileSystem(scratch.resolve("a.zip"), Map.of("create", "true"));
            case "jimfs" -> Jimfs.newFileSystem(Configuration.unix());
            case "jimfs-windows" -> Jimfs.newFileSystem(Configuration.windows());
            default -> null;
        };
        Path root = opened == null ? scratch : opened.getRootDirectories().iterator().next();
        Files.writeString(root.resolve("secret"), "outside\n");
        Path folder = root.resolve("top");
        Files.writeString(Files.createDirectories(folder.resolve("sub")).resolve("a b"), "é\r\n");
        return folder;
    }

    private static Bash open(Path folder) {
        return Bash.builder().mount("/m", FileProvider.of(folder), MountMode.READ_WRITE).cwd("/m").build();
    }

    private static List<String> names(Path folder) throws IOException {
        try (Stream<Path> files = Files.list(folder)) {
            return files.map(file -> file.getFileName().toString()).sorted().toList();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"default", "zip", "jimfs", "jimfs-windows"})
    void commandsReadAndChangeAnyFileSystem(String system) throws IOException {
        Path folder = folderIn(system);
        byte[] bytes = new byte[3_000_001];
        new Random(1).nextBytes(bytes);
        Files.write(folder.resolve("large"), bytes);
        Files.setLastModifiedTime(folder.resolve("large"), FileTime.from(Instant.ofEpochSecond(1_700_000_000)));
        try (Bash bash = open(folder)) {
            assertEquals("./large\n./sub/a b\n", bash.execOrThrow("find . -type f | sort").stdout());
            assertEquals("3000001 1700000000\n", bash.execOrThrow("stat -c '%s %Y' large").stdout());
            assertArrayEquals(bytes, bash.execOrThrow("cat large").stdoutBytes());
            assertContains(bash.exec("cat missing").stderr(), "No such file");
            assertContains(bash.exec("rmdir sub").stderr(), "not empty");

            bash.execOrThrow("""
                    set -e
                    echo more >> 'sub/a b'
                    mkdir -p new/empty
                    mv sub new/moved
                    echo old > copy
                    mv large copy
                    rmdir new/empty
                    echo x > gone && rm gone
                    """);
        }
        assertEquals(List.of("copy", "new"), names(folder));
        assertEquals(List.of("moved"), names(folder.resolve("new")));
        assertEquals("é\r\nmore\n", Files.readString(folder.resolve("new/moved/a b")));
        assertArrayEquals(bytes, Files.readAllBytes(folder.resolve("copy")));
    }

    @Test
    void aZipFilesPathIsMountedAsItIsAndReadOnly() throws IOException {
        Path folder = folderIn("zip");
        Files.writeString(folder.resolve("grüß"), "dich\n");
        try (Bash bash = Bash.builder().mount("/z", folder).build()) {
            assertEquals("dich\n", bash.execOrThrow("cat /z/gr*").stdout());
            assertContains(bash.exec("rm /z/grüß").stderr(), "Read-only file system");
        }
        assertFails(1, "is not a folder", () -> Bash.builder().mount("/z", folder.resolve("missing")));
    }

    @ParameterizedTest
    @ValueSource(strings = {"default", "jimfs"})
    @DisabledOnOs(OS.WINDOWS)
    void aLinkDoesNotLeadOut(String system) throws IOException {
        Path folder = folderIn(system);
        Path outside = folder.getParent();
        Files.createSymbolicLink(folder.resolve("file"), outside.resolve("secret"));
        Files.createSymbolicLink(folder.resolve("up"), folder.getFileSystem().getPath(".."));
        Files.createSymbolicLink(folder.resolve("dangling"), outside.resolve("planted"));
        assertEquals("outside\n", Files.readString(folder.resolve("file")));
        assertEquals("outside\n", Files.readString(folder.resolve("up/secret")));
        assertThrows(NotDirectoryException.class, () -> FileProvider.of(folder).read("up/secret", 0, 9));
        try (Bash bash = open(folder)) {
            for (String script : List.of(
                    "cat file", "cat up/secret", "ls up/", "echo x > file", "echo x > dangling", "echo x > up/planted",
                    "mkdir up/planted", "rm up/secret", "mv up/secret mine", "mv 'sub/a b' up/planted")) {
                ExecResult result = bash.exec(script);
                assertNotEquals(0, result.exitCode(), script);
                assertEquals("", result.stdout(), script);
            }
            bash.execOrThrow("rm file up dangling");
        }
        assertEquals("outside\n", Files.readString(outside.resolve("secret")));
        assertFalse(Files.exists(outside.resolve("planted")));
    }

    @ParameterizedTest
    @ValueSource(strings = {"default", "jimfs"})
    @DisabledOnOs(OS.WINDOWS)
    void theGuardsHoldAndALinkDoesNotGetPastThem(String system) throws IOException {
        Path folder = folderIn(system);
        Files.writeString(folder.resolve(".env"), "TOKEN=fake\n");
        Files.createSymbolicLink(folder.resolve("alias"), folder.resolve(".env"));
        Files.createSymbolicLink(folder.resolve("current"), folder.resolve("sub"));
        try (Bash bash = open(folder)) {
            ExecResult result = bash.exec("cat .env alias");
            assertFalse(result.stdout().contains("fake"));
            assertContains(result.stderr(), "alias: Permission denied");
            assertContains(result.denials().get(0).message(), "Builder.allowRead(Path.of(\"/m/.env\"))");
            bash.execOrThrow("rm -r current");
        }
        assertEquals(List.of("a b"), names(folder.resolve("sub")));
        try (Bash bash = Bash.builder().mount("/m", FileProvider.of(folder)).allowRead(Path.of("/m/.env")).build()) {
            assertEquals("TOKEN=fake\n", bash.readFile("/m/.env"));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"zip", "jimfs-windows"})
    void aBackslashDoesNotLeadOut(String system) throws IOException {
        Path folder = folderIn(system);
        assertEquals("outside\n", Files.readString(folder.resolve("..\\secret")));
        FileProvider provider = FileProvider.of(folder);
        for (String path : List.of("..\\secret", "..\\", "\\secret", "C:\\secret", "../secret")) {
            assertThrows(InvalidPathException.class, () -> provider.read(path, 0, 9), path);
            assertThrows(InvalidPathException.class, () -> provider.write(path, new byte[0]), path);
        }
    }

    @Test
    @DisabledOnOs(OS.WINDOWS)
    void aWriteReplacesTheFileInOneStepAndKeepsItsMode() throws IOException {
        Path file = Files.writeString(folderIn("default").resolve("run"), "echo old\n");
        Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rwx------"));
        try (InputStream reader = Files.newInputStream(file);
                Bash bash = open(file.getParent())) {
            assertEquals("new\n", bash.execOrThrow("echo 'echo new' > run; ./run").stdout());
            assertArrayEquals("echo old\n".getBytes(), reader.readAllBytes());
        }
        assertEquals("rwx------", PosixFilePermissions.toString(Files.getPosixFilePermissions(file)));
    }

    @Test
    void aFullFileSystemKeepsTheOldContent() throws IOException {
        opened = Jimfs.newFileSystem(Configuration.unix().toBuilder().setMaxSize(1 << 16).build());
        Path folder = Files.createDirectory(opened.getPath("/top"));
        Files.writeString(folder.resolve("f"), "old");
        assertThrows(IOException.class, () -> FileProvider.of(folder).write("f", new byte[1 << 17]));
        assertEquals("old", Files.readString(folder.resolve("f")));
        assertEquals(List.of("f"), names(folder));
    }
}

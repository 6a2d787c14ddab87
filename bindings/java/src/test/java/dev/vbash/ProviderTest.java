package dev.vbash;

import static dev.vbash.Checks.assertContains;
import static dev.vbash.Checks.warningsOf;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.NoSuchFileException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(60)
class ProviderTest {
    /** One file of a terabyte, which is all {@code x}. */
    private static class Huge implements FileProvider {
        static final long SIZE = 1L << 40;

        final AtomicLong bytesRead = new AtomicLong();

        @Override
        public FileInfo stat(String path) throws IOException {
            return switch (path) {
                case "" -> FileInfo.folder();
                case "große datei" -> FileInfo.file(SIZE);
                default -> throw new NoSuchFileException(path);
            };
        }

        @Override
        public Map<String, FileInfo> list(String path) {
            return Map.of("große datei", FileInfo.file(SIZE));
        }

        @Override
        public byte[] read(String path, long offset, int length) throws IOException {
            byte[] bytes = new byte[(int) Math.min(length, SIZE - offset)];
            Arrays.fill(bytes, (byte) 'x');
            bytesRead.addAndGet(bytes.length);
            return bytes;
        }
    }

    @Test
    void aProviderIsAskedOnlyForWhatIsUsed() {
        Huge huge = new Huge();
        try (Bash bash = Bash.builder().mount("/m", huge).build()) {
            assertEquals(Huge.SIZE + " /m/große datei\n", bash.execOrThrow("stat -c '%s %n' /m/*").stdout());
            assertEquals(0, huge.bytesRead.get());
            try (Bash fork = bash.fork()) {
                assertEquals("xxx", fork.execOrThrow("head -c 3 /m/*").stdout());
            }
            assertTrue(huge.bytesRead.get() < 64 << 20, huge.bytesRead + " bytes");
        }
    }

    @Test
    void aChangeThatTheProviderLacksFails() {
        try (Bash bash = Bash.builder().mount("/m", new Huge(), MountMode.READ_WRITE).build()) {
            assertContains(bash.exec("mkdir /m/new").stderr(), "not supported");
            assertNotEquals(0, bash.exec("echo lost > /m/new").exitCode());
        }
    }

    @Test
    void aFunctionIsCalledOnceAndOnlyWhenNeeded() {
        AtomicInteger calls = new AtomicInteger();
        try (Bash bash = Bash.builder().file("/data/é", () -> ("call " + calls.incrementAndGet()).getBytes(UTF_8)).build()) {
            System.gc();
            bash.execOrThrow("echo hi > /data/other");
            assertEquals(0, calls.get());
            assertEquals("call 1call 1", bash.execOrThrow("cat /data/é /data/é").stdout());
        }
    }

    @Test
    void anExceptionIsTheCommandsErrorAndOnlyTheLogHasItsMessage() {
        Huge locked = new Huge() {
            @Override
            public byte[] read(String path, long offset, int length) {
                throw new UncheckedIOException(new AccessDeniedException("/host/path"));
            }
        };
        try (Bash bash = Bash.builder().mount("/m", locked).build()) {
            assertContains(bash.exec("cat /m/*").stderr(), "Permission denied");
        }

        List<String> warnings = warningsOf(() -> assertFalse(errorOf(() -> {
            throw new OutOfMemoryError("fake-token");
        }).contains("fake-token")));
        assertContains(warnings.get(0), "OutOfMemoryError: fake-token");
        assertContains(warningsOf(() -> errorOf(() -> null)).get(0), "gave null");
    }

    @Test
    void aProviderCannotReenterItsSandbox() {
        AtomicReference<Bash> self = new AtomicReference<>();
        Huge reentering = new Huge() {
            @Override
            public byte[] read(String path, long offset, int length) {
                return self.get().readFileBytes("/m/" + path);
            }
        };
        try (Bash bash = Bash.builder().mount("/m", reentering).build()) {
            self.set(bash);
            List<String> warnings = warningsOf(() -> assertNotEquals(0, bash.exec("head -c 1 /m/*").exitCode()));
            assertContains(warnings.get(0), "a callback cannot use a sandbox");
        }
    }

    @Test
    void anotherBackendRefusesAProvider() {
        Checks.needLinuxBackends();
        Bash.Builder builder = Bash.builder().backend(Backend.LANDLOCK).mount("/m", new Huge());
        assertContains(assertThrows(BashException.class, builder::build).getMessage(), "VIRTUAL");
    }

    private static String errorOf(Callable<byte[]> content) {
        try (Bash bash = Bash.builder().file("/f", content).build()) {
            ExecResult result = bash.exec("cat /f");
            assertEquals(1, result.exitCode());
            return result.stderr();
        }
    }
}

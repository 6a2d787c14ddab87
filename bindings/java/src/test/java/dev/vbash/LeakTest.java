package dev.vbash;

import static dev.vbash.Checks.inOwnJvm;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

@Tag("own-jvm")
class LeakTest {
    /** Prints by how many KiB resident memory grows over 100,000 sandboxes. */
    static final class Cycles {
        public static void main(String[] args) throws IOException {
            long before = residentAfter(20_000);
            System.out.println(residentAfter(100_000) - before);
        }

        private static long residentAfter(int cycles) throws IOException {
            for (int i = 0; i < cycles; i++) {
                try (Bash bash = Bash.builder().build()) {
                    bash.execOrThrow("echo hi");
                }
            }
            String status = Files.readString(Path.of("/proc/self/status"));
            return Long.parseLong(status.replaceAll("(?s).*VmRSS:\\s*(\\d+).*", "$1"));
        }
    }

    /** The JVM prints its complaints about JNI use, and a blocked callback must not keep it alive. */
    static final class Callbacks {
        public static void main(String[] args) {
            Bash.Builder builder = Bash.builder().timeoutMs(3000).command("copy", call -> {
                call.stdin().transferTo(call.stdout());
                return call.env().size() + call.list("/bin").size();
            });
            OutputStream sink = OutputStream.nullOutputStream();
            ExecOptions options = ExecOptions.defaults().stdin(System.in).output(sink, sink);
            try (Bash bash = builder.build()) {
                bash.exec("seq 999 | copy {1..99}; for i in {1..99}; do echo; echo >&2; done; cat", options);
            } catch (LimitExceededException expected) {
                System.out.println(expected.limit());
            }
        }
    }

    @Test
    @EnabledOnOs(OS.LINUX)
    void cyclesDoNotGrowResidentMemory() throws Exception {
        // The heap is fixed and the compiler is off, so that only native memory can grow.
        String grown = inOwnJvm(Cycles.class, Map.of(), "-Xms16m", "-Xmx16m", "-XX:+AlwaysPreTouch", "-XX:+UseSerialGC", "-Xint");
        assertTrue(Long.parseLong(grown) < 1024, grown + " KiB");
    }

    @Test
    @Timeout(60)
    void callbacksDrawNoWarningAndLetTheJvmExit() throws Exception {
        assertEquals("TIMEOUT", inOwnJvm(Callbacks.class, Map.of(), "-Xcheck:jni"));
    }

    @Test
    @Timeout(60)
    @EnabledOnOs(OS.LINUX)
    void aForgottenSandboxIsFreedEvenIfItsCommandHoldsIt(@TempDir Path folder) throws Exception {
        Path mounted = folder.toRealPath();
        forget(mounted);
        while (isOpen(mounted)) {
            System.gc();
            Thread.sleep(10);
        }
    }

    private static void forget(Path folder) throws IOException {
        AtomicReference<Bash> self = new AtomicReference<>();
        self.set(Bash.builder().allowMountsUnder(folder).mount("/m", folder).command("me", call -> self.hashCode()).build());
        self.get().exec("me");
        System.gc();
        assertTrue(isOpen(folder));
        self.get().execOrThrow("ls /m");
    }

    /** A mount holds its folder open. */
    private static boolean isOpen(Path folder) throws IOException {
        try (Stream<Path> descriptors = Files.list(Path.of("/proc/self/fd"))) {
            return descriptors.anyMatch(descriptor -> {
                try {
                    return Files.readSymbolicLink(descriptor).equals(folder);
                } catch (IOException closedMeanwhile) {
                    return false;
                }
            });
        }
    }
}

package dev.vbash;

import static dev.vbash.Checks.inOwnJvm;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Semaphore;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Callbacks that never return hold up neither a call nor the JVM's exit. */
@Tag("own-jvm")
class StuckCallbacksTest {
    static final class Stuck {
        public static void main(String[] args) {
            Bash.Builder builder = Bash.builder()
                    .onEvent(event -> never())
                    .approveHosts((host, port) -> never())
                    .file("/tmp/lazy", () -> new byte[never() ? 0 : 1]);
            List<String> warnings = Checks.warningsOf(() -> run(builder));
            System.out.println(warnings.size() + " " + warnings.get(0).contains("an event listener has held a call up"));
        }

        private static void run(Bash.Builder builder) {
            try (Bash bash = builder.build()) {
                for (String script : List.of("curl https://docs.test", "cat /tmp/lazy")) {
                    try {
                        bash.exec(script, ExecOptions.defaults().timeout(Duration.ofMillis(300)));
                    } catch (LimitExceededException expected) {
                        System.out.println(expected.limit());
                    }
                }
                System.out.print(bash.exec("echo usable").stdout());
            }
        }

        private static boolean never() {
            new Semaphore(0).acquireUninterruptibly();
            return false;
        }
    }

    @Test
    @Timeout(60)
    void theCallsEndAndTheJvmExits() throws Exception {
        List<String> printed = inOwnJvm(Stuck.class, Map.of(), "-Xcheck:jni").lines().toList();
        assertEquals(List.of("TIMEOUT", "TIMEOUT", "usable", "1 true"), printed);
    }
}

package dev.vbash;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.vbash.LimitExceededException.Limit;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

@Timeout(180)
class PythonRunawayTest {
    private static final Map<String, Limit> LIMITS =
            Map.of("time", Limit.TIMEOUT, "memory", Limit.MEMORY, "processes", Limit.PROCESSES);

    static Stream<String> runaways() throws IOException {
        Path list = Path.of(System.getProperty("sandbox.target"), "../tests/python_runaways.txt").normalize();
        return Files.readAllLines(list).stream().filter(line -> !line.isEmpty() && !line.startsWith("#"));
    }

    @ParameterizedTest
    @MethodSource("runaways")
    void aRunawayMeetsItsLimit(String line) {
        String[] words = line.split(" ", 2);
        Limit expected = LIMITS.get(words[0]);
        Duration timeout = expected == Limit.TIMEOUT ? Duration.ofMillis(300) : Duration.ofSeconds(120);
        try (Bash bash = Bash.builder().python(Checks.python()).timeout(timeout).maxMemoryBytes(128 << 20).build()) {
            assertEquals(expected, assertThrows(LimitExceededException.class, () -> bash.exec(words[1])).limit());
            assertEquals("ok\n", bash.exec("echo ok").stdout());
        }
    }

    @Test
    void aCrashLeavesTheJvmItsOwnFaults() {
        String overflow = "python3 -c $'t = ()\\nfor _ in range(3 * 10**6): t = (t,)\\nhash(t)'";
        try (Bash bash = Bash.builder().python(Checks.python()).build()) {
            assertEquals(139, bash.exec(overflow).exitCode());
        }
        // The JVM learns of this one through SIGSEGV.
        assertThrows(StackOverflowError.class, PythonRunawayTest::recurse);
    }

    private static int recurse() {
        return recurse() + 1;
    }
}

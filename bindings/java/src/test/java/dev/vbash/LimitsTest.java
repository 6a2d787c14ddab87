package dev.vbash;

import static dev.vbash.Checks.assertFails;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.vbash.LimitExceededException.Limit;
import java.io.PipedInputStream;
import java.io.PipedOutputStream;
import java.time.Duration;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LimitsTest {
    private static void assertLimit(Limit limit, String message, Bash.Builder builder, String script) {
        try (Bash bash = builder.build(); Bash free = Bash.builder().noTimeout().build()) {
            var failure = (LimitExceededException) assertFails(4, message, () -> bash.exec("echo early >&2; " + script));
            assertEquals(limit, failure.limit());
            assertEquals("early\n", failure.partialResult().stderr());
            assertEquals("ok\n", bash.exec("echo ok").stdout());
            assertEquals(0, free.exec(script).exitCode());
        }
    }

    @Test
    void eachLimitIsNamedAndKeepsTheOutputSoFar() {
        assertLimit(Limit.TIMEOUT, "execution timeout", Bash.builder().timeoutMs(500), "sleep 0.7");
        assertLimit(Limit.COMMANDS, "command", Bash.builder().maxCommands(5), "for i in {1..9}; do :; done");
        assertLimit(Limit.MEMORY, "memory", Bash.builder().maxMemoryBytes(8 << 20), "head -c 9M /dev/urandom | sort >&-; :");
        assertLimit(Limit.PROCESSES, "process", Bash.builder().maxProcesses(3), "sleep .1 | cat | cat | cat | cat");
        assertLimit(Limit.OUTPUT, "output", Bash.builder().maxStreamedBytes(100), "seq 1000");
    }

    @Test
    void cutOutputIsFlagged() {
        try (Bash bash = Bash.builder().maxOutputBytes(4).build()) {
            ExecResult result = bash.exec("seq 100; echo err >&2");
            assertEquals("1\n2\n", result.stdout());
            assertTrue(result.stdoutTruncated());
            assertFalse(result.stderrTruncated());
            assertTrue(bash.exec("seq 100 >&2").stderrTruncated());
        }
    }

    @Test
    void blockedInputDoesNotDelayATimeout() throws Exception {
        try (PipedOutputStream silent = new PipedOutputStream();
                Bash bash = Bash.builder().timeout(Duration.ofMillis(100)).build()) {
            ExecOptions options = ExecOptions.defaults().stdin(new PipedInputStream(silent));
            assertFails(4, "execution timeout", () -> bash.exec("cat", options));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {
        "f() { f; }; f",
        "f() { echo $(f); }; f",
        "f() { f | f & }; f; wait",
        "x=x; while :; do x=$x$x; done",
        "x='eval \"$x\"'; eval \"$x\"",
        "eval \"$(printf '( %.0s' {1..9999}) :\"",
        "eval \"f() { $(printf 'if :; then %.0s' {1..250}) :; $(printf 'fi; %.0s' {1..250}) }\"; export -f f; false",
        "awk 'function f(n) { return f(n + 1) + 1 } BEGIN { f(0) }'",
        "jq -n 'def f: [f]; f'",
        "echo 'define f(x) { return f(x) + 1 }; f(1)' | bc",
        "while mkdir d && cd d; do :; done; false",
    })
    void aRunawayOnASmallStackEndsAlone(String script) throws Exception {
        FutureTask<String> task = new FutureTask<>(() -> {
            try (Bash bash = Bash.builder().timeoutMs(2000).maxMemoryBytes(64 << 20).captureFinalEnv(true).build()) {
                try {
                    assertNotEquals(0, bash.exec(script).exitCode());
                } catch (LimitExceededException stopped) {
                    assertNotEquals(0, stopped.partialResult().exitCode());
                }
                try (Bash restored = Bash.builder().restore(bash.snapshot())) {
                    return bash.exec("echo alive").stdout() + restored.exec("echo too").stdout();
                }
            }
        });
        new Thread(null, task, "small", 256 << 10).start();
        assertEquals("alive\ntoo\n", task.get());
    }
}

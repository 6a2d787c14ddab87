package dev.vbash;

import static dev.vbash.Checks.assertContains;
import static dev.vbash.Checks.assertFails;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertSame;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class ExecTest {
    private static final String EMOJI = "é🦀";
    private final Bash bash = Bash.builder().build();

    @AfterEach
    void close() {
        bash.close();
    }

    @Test
    void aFailureIsAResultAndTheStateOutlivesExit() {
        ExecResult result = bash.exec("x=1; f() { echo $x; }; cd /tmp; echo out; echo err >&2; exit 7");
        assertEquals(List.of(7, "out\n", "err\n"), List.of(result.exitCode(), result.stdout(), result.stderr()));
        assertNull(result.finalEnvJson());
        assertEquals("1\n/tmp\n", bash.execOrThrow("f; pwd").stdout());
        assertFails(4, "exit code 1: cat: nope: No such file", () -> bash.execOrThrow("cat nope"));
    }

    @Test
    void theBuilderSetsTheMachineUp() {
        Bash.Builder builder = Bash.builder().cwd("/a/b").username("ann").hostname("box").env("K", "v")
                .file("c/d", "text").file("/raw", new byte[] {-1}).captureFinalEnv(true)
                .fixedClock(Instant.ofEpochSecond(86_400)).randomSeed(-3);
        try (Bash one = builder.build(); Bash two = builder.build()) {
            ExecResult result = one.exec("pwd; whoami; hostname; echo $K $(<c/d); date +%F; xxd -p /raw; export N='\"'");
            assertEquals("/a/b\nann\nbox\nv text\n1970-01-02\nff\n", result.stdout());
            assertContains(result.finalEnvJson(), "\"N\":\"\\\"\"");
            assertEquals("\n", two.exec("echo $N").stdout());
        }
        try (Bash one = builder.build(); Bash two = builder.build()) {
            assertEquals(one.exec("echo $RANDOM$RANDOM").stdout(), two.exec("echo $RANDOM$RANDOM").stdout());
        }
    }

    @Test
    void badSettingsAndArgumentsAreNamed() {
        assertFails(3, "user name", () -> Bash.builder().username("a/b").build());
        assertFails(3, "-1", () -> Bash.builder().maxCommands(-1).build());
        assertFails(3, "is not a time", () -> Bash.builder().timeoutMs(-5).build());
        assertFails(3, "cd", () -> Bash.builder().command("cd", call -> 0).build());
        assertFails(1, "null", () -> bash.exec(null));
        assertFails(1, "null", () -> Bash.builder().env("A", null));
    }

    @Test
    void filesAreReadAndWritten() {
        byte[] all = new byte[256];
        for (int i = 0; i < all.length; i++) {
            all[i] = (byte) i;
        }
        bash.writeFile("/x/y/all", all);
        assertArrayEquals(all, bash.readFileBytes("/x/y/all"));
        assertArrayEquals(all, bash.exec("cat /x/y/all").stdoutBytes());
        assertArrayEquals(all, bash.exec("cat >&2", ExecOptions.defaults().stdin(all)).stderrBytes());
        assertFails(5, "No such file", () -> bash.mkdir("/x/p/q", false));
        bash.mkdir("/x/p/q", true);
        assertEquals(List.of("p", "y"), bash.list("/x"));
        assertFails(5, "not empty", () -> bash.remove("/x", false));
        bash.remove("/x", true);
        assertFails(5, "/x/y/all", () -> bash.readFile("/x/y/all"));
    }

    @Test
    void emojiPassThroughEveryString() {
        Bash.Builder builder = Bash.builder().cwd("/" + EMOJI).username(EMOJI).hostname(EMOJI).env("E", EMOJI)
                .file(EMOJI, EMOJI).captureFinalEnv(true).command(EMOJI, call -> {
                    throw new IOException(call.args().get(0) + call.env().get("E") + call.cwd());
                });
        try (Bash named = builder.build()) {
            ExecResult result = named.exec("echo $USER $(hostname) $(cat *) $1 ${#E} $(cat); @ @".replace("@", EMOJI),
                    ExecOptions.defaults().args(EMOJI).stdin(EMOJI));
            assertEquals("@ @ @ @ 2 @\n".replace("@", EMOJI), result.stdout());
            assertEquals("@: @@/@\n".replace("@", EMOJI), result.stderr());
            assertContains(result.finalEnvJson(), "\"E\":\"" + EMOJI + "\"");
            assertEquals(List.of(EMOJI), named.list("."));
            assertFails(5, EMOJI + "2", () -> named.readFile(EMOJI + "2"));
        }
    }

    @Test
    void nulIsKeptInDataAndRefusedInNames() {
        bash.writeFile("f", "a\0b");
        assertEquals("a\0b", bash.readFile("f"));
        ExecResult result = bash.exec("cat f; cat >&2", ExecOptions.defaults().stdin("c\0d"));
        assertEquals(List.of("a\0b", "c\0d"), List.of(result.stdout(), result.stderr()));
        assertFails(5, "f\0g", () -> bash.readFile("f\0g"));
        assertFails(5, "g\0h", () -> bash.writeFile("g\0h", ""));
        assertFails(5, "g\0h", () -> Bash.builder().cwd("/g\0h").build());
        assertFails(3, "NUL", () -> Bash.builder().env("A", "a\0b").build());
        assertFails(3, "host name", () -> Bash.builder().hostname("a\0b").build());
        assertEquals("ab\n", bash.exec("echo a\0b").stdout(), "bash skips NUL in a script");
        assertFails(1, "NUL", () -> bash.exec("echo $1", ExecOptions.defaults().args("a\0b")));
    }

    @Test
    void argumentsStayText() {
        ExecOptions options = ExecOptions.defaults().args("$(echo no); '", "");
        assertEquals("2 $(echo no); '\n", bash.exec("echo $# \"$1\"", options).stdout());
    }

    @Test
    void streamsCarryMoreThanAResultKeeps() {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        ByteArrayOutputStream err = new ByteArrayOutputStream();
        String input = "line\n".repeat(100_000);
        ExecOptions options = ExecOptions.defaults().stdin(new ByteArrayInputStream(input.getBytes(UTF_8)));
        try (Bash small = Bash.builder().maxOutputBytes(10).build()) {
            assertEquals("", small.exec("cat; echo done >&2", options.output(out, err)).stdout());
        }
        assertEquals(List.of(input, "done\n"), List.of(out.toString(UTF_8), err.toString(UTF_8)));
    }

    @Test
    void aStreamThatThrowsStopsTheScript() {
        Error cause = new Error("disk full");
        OutputStream full = new OutputStream() {
            @Override
            public void write(int value) {
                throw cause;
            }
        };
        InputStream broken = new InputStream() {
            @Override
            public int read() throws IOException {
                throw new IOException("unplugged");
            }
        };
        ExecOptions options = ExecOptions.defaults().output(full, full);
        assertSame(cause, assertFails(5, "disk full", () -> bash.exec("echo a; sleep 100", options)).getCause());
        assertFails(5, "unplugged", () -> bash.exec("cat; true", ExecOptions.defaults().stdin(broken)));
        assertEquals("ok\n", bash.exec("echo ok").stdout());
    }

    @Test
    void forksAndSnapshotsCarryOnAlone() {
        bash.exec("x=1; echo one > f");
        byte[] snapshot = bash.snapshot();
        try (Bash fork = bash.fork(); Bash restored = Bash.builder().restore(snapshot)) {
            bash.exec("x=2; echo two > f");
            assertEquals("1 one\n", fork.exec("echo $x $(<f)").stdout());
            assertEquals("1 one\n", restored.exec("echo $x $(<f)").stdout());
        }
        snapshot[snapshot.length / 2] ^= 1;
        assertFails(1, "damaged", () -> Bash.builder().restore(snapshot));
    }

    @Test
    void halfAnEmojiIsNoGlob() {
        try (Bash bash = Bash.builder().file("keep", "").build()) {
            assertEquals("kee\ufffd\n", bash.exec("echo kee\ud83d").stdout());
            assertEquals("\ufffd", bash.exec("cat", ExecOptions.defaults().stdin("\ud83d")).stdout());
        }
    }

    @Test
    void restoringWithTheSameBuilderKeepsEditedFiles() {
        Bash.Builder builder = Bash.builder().file("/f", "first");
        try (Bash bash = builder.build()) {
            bash.writeFile("/f", "edited");
            try (Bash restored = builder.file("/g", " new").restore(bash.snapshot())) {
                assertEquals("edited new", restored.exec("cat /f /g").stdout());
            }
        }
    }

    @Test
    void aClockOutOfRangeIsABadSetting() {
        for (Instant time : List.of(Instant.MIN, Instant.MAX)) {
            assertFails(3, "fixed clock", () -> Bash.builder().fixedClock(time).build());
        }
    }
}

package dev.vbash;

import static dev.vbash.Checks.assertContains;
import static dev.vbash.Checks.assertFails;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Phaser;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiFunction;
import java.util.function.IntConsumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(60)
class CommandTest {
    private static ExecOptions onOutput(IntConsumer action) {
        OutputStream stream = new OutputStream() {
            @Override
            public void write(int value) {
                action.accept(value);
            }
        };
        return ExecOptions.defaults().output(stream, stream);
    }

    private static int recurse(int depth) {
        return recurse(depth + 1) + 1;
    }

    @Test
    void aCommandWorksWhereverAProgramDoes() {
        Bash.Builder builder = Bash.builder().command("shout", call -> {
            String text = call.args().isEmpty() ? new String(call.stdin().readAllBytes(), UTF_8) : call.readFile(call.args().get(0));
            call.stdout().write(text.toUpperCase(Locale.ROOT).getBytes(UTF_8));
            call.stderr().write('!');
            call.writeFile("count", "" + call.args().size());
            return 259;
        });
        try (Bash bash = builder.file("f", "file\n").build(); Bash fork = bash.fork()) {
            ExecResult result = fork.exec("echo a | shout | shout; echo $?; seq 99 | xargs shout f; cat count");
            assertEquals(List.of("A\n3\nFILE\n100", "!!!"), List.of(result.stdout(), result.stderr()));
        }
    }

    @Test
    void whatACommandThrowsIsItsFailure() {
        Bash.Builder builder = Bash.builder().command("deep", call -> recurse(0)).command("bad", call -> {
            throw new IOException("no luck");
        });
        try (Bash bash = builder.build()) {
            ExecResult result = bash.exec("bad; echo $?; deep; echo $?");
            assertEquals("1\n1\n", result.stdout());
            assertEquals("bad: no luck\ndeep: java.lang.StackOverflowError\n", result.stderr());
        }
    }

    @Test
    void aCallbackMayUseAnotherSandboxButNotItsOwn() {
        AtomicReference<Bash> target = new AtomicReference<>();
        List<String> heard = new ArrayList<>();
        ExecOptions options = onOutput(value -> heard.add(target.get().exec("seq 3 | tail -n 1").stdout()));
        try (Bash other = Bash.builder().build();
                Bash bash = Bash.builder().command("inner", call -> target.get().exec("exit 5").exitCode()).build()) {
            target.set(other);
            assertEquals(5, bash.exec("inner").exitCode());
            assertEquals(0, bash.exec("echo | cat; sleep .01; echo", options).exitCode());
            assertEquals(List.of("3\n", "3\n"), heard);
            target.set(bash);
            assertContains(bash.exec("inner").stderr(), "a callback cannot use");
            assertFails(5, "a callback cannot use", () -> bash.exec("echo", options));
            assertFails(5, "a callback cannot use", () -> bash.exec("echo", onOutput(value -> bash.execAsync("true").join())));
        }
    }

    @Test
    void outputStreamsThatUseEachOthersSandboxDoNotDeadlock() {
        Phaser bothWrite = new Phaser(2);
        try (Bash first = Bash.builder().build(); Bash second = Bash.builder().build()) {
            BiFunction<Bash, Bash, CompletableFuture<ExecResult>> start = (own, other) -> own.execAsync("echo", onOutput(value -> {
                bothWrite.arriveAndAwaitAdvance();
                other.exec("true");
            }));
            CompletableFuture<Void> both = CompletableFuture.allOf(start.apply(first, second), start.apply(second, first));
            assertContains(assertThrows(CompletionException.class, both::join).getMessage(), "a callback cannot use");
        }
    }

    @Test
    void aKilledCommandIsInterruptedWhileTheScriptGoesOn() {
        CountDownLatch interrupted = new CountDownLatch(1);
        Bash.Builder builder = Bash.builder().command("nap", call -> {
            try {
                call.writeFile("asleep", "");
                Thread.sleep(100_000);
            } finally {
                interrupted.countDown();
            }
            return 0;
        }).command("woke", call -> interrupted.await(20, TimeUnit.SECONDS) ? 0 : 1);
        try (Bash bash = builder.build()) {
            assertEquals(0, bash.exec("nap & until [ -e asleep ]; do sleep .01; done; kill $!; woke").exitCode());
        }
    }

    @Test
    void aCallbackMayCloseItsSandbox() {
        Bash bash = Bash.builder().build();
        assertFails(7, "cancelled", () -> bash.exec("echo; sleep 100", onOutput(value -> bash.close())));
    }

    @Test
    void aLimitInterruptsACommandAndEndsItsRights() throws Exception {
        CompletableFuture<Invocation> interrupted = new CompletableFuture<>();
        Bash.Builder builder = Bash.builder().timeoutMs(1000).command("nap", call -> {
            try {
                call.writeFile("before", "");
                Thread.sleep(100_000);
            } catch (InterruptedException expected) {
                interrupted.complete(call);
            }
            return 0;
        });
        try (Bash bash = builder.build()) {
            assertFails(4, "timeout", () -> bash.exec("nap"));
            Invocation call = interrupted.get();
            assertTrue(call.isCancelled());
            assertThrows(IOException.class, () -> call.stdout().write(1));
            assertFails(5, "", () -> call.writeFile("after", ""));
            assertEquals(List.of("before"), bash.list("."));
        }
    }
}

package dev.vbash;

import static dev.vbash.Checks.assertFails;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.OutputStream;
import java.io.PipedInputStream;
import java.io.PipedOutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.Pipe;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Semaphore;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(60)
class StoppingTest {
    private static final String FOREVER = "started; while :; do :; done";
    private final Semaphore started = new Semaphore(0);
    private final Bash bash = Bash.builder().noTimeout().command("started", call -> {
        started.release();
        return 0;
    }).build();

    @AfterEach
    void close() {
        bash.close();
    }

    private static void assertCancelled(Future<?> future) {
        assertEquals(7, ((BashException) assertThrows(ExecutionException.class, future::get).getCause()).status());
    }

    @Test
    void cancelIsStickyUntilCleared() throws Exception {
        Future<ExecResult> running = bash.execAsync(FOREVER);
        started.acquire();
        bash.cancel();
        assertCancelled(running);
        assertFails(7, "cancelled", () -> bash.exec("touch made"));
        bash.clearCancel();
        assertEquals(1, bash.exec("test -e made").exitCode());
    }

    @Test
    void cancellingAFutureStopsThatScriptAlone() throws Exception {
        CompletableFuture<ExecResult> running = bash.execAsync(FOREVER);
        started.acquire();
        CompletableFuture<ExecResult> dropped = bash.execAsync("touch made");
        CompletableFuture<ExecResult> kept = bash.execAsync("echo kept");
        dropped.cancel(true);
        running.cancel(true);
        assertEquals("kept\n", kept.get().stdout());
        assertEquals(1, bash.exec("test -e made").exitCode());
    }

    @Test
    void anInterruptStopsTheScriptEvenAfterItsOutputUsedAChannel() throws Exception {
        Pipe pipe = Pipe.open();
        OutputStream out = java.nio.channels.Channels.newOutputStream(pipe.sink());
        FutureTask<Boolean> task = new FutureTask<>(() -> {
            assertFails(7, "cancelled", () -> bash.exec("echo; sleep .1; " + FOREVER, ExecOptions.defaults().output(out, out)));
            return Thread.currentThread().isInterrupted();
        });
        Thread thread = new Thread(task);
        thread.start();
        pipe.source().read(ByteBuffer.allocate(1));
        started.acquire();
        thread.interrupt();
        assertTrue(task.get());
        assertEquals("ok\n", bash.exec("echo ok").stdout());
    }

    @Test
    void closeStopsTheScriptAndLaterUseFails() throws Exception {
        Future<ExecResult> running = bash.execAsync(FOREVER);
        started.acquire();
        bash.close();
        assertCancelled(running);
        assertFails(1, "closed", () -> bash.exec("true"));
        assertFails(1, "closed", () -> bash.readFile("f"));
        assertFails(1, "closed", bash::fork);
        bash.cancel();
    }

    @Test
    void callsFromManyThreadsTakeTurns() {
        IntStream.range(0, 50).mapToObj(i -> bash.execAsync("m=$n; sleep .001; n=$((m + 1))")).toList()
                .forEach(CompletableFuture::join);
        assertEquals("50\n", bash.exec("echo $n").stdout());
    }

    @RepeatedTest(50)
    void anInterruptEndsABlockedWrite() throws Exception {
        try (Bash bash = Bash.builder().build(); PipedInputStream unread = new PipedInputStream(1)) {
            OutputStream full = new PipedOutputStream(unread);
            Thread caller = Thread.currentThread();
            CompletableFuture.runAsync(() -> {
                while (caller.getState() != Thread.State.TIMED_WAITING) {
                    Thread.onSpinWait();
                }
                caller.interrupt();
            });
            assertFails(7, "cancelled", () -> bash.exec("yes", ExecOptions.defaults().output(full, full)));
            assertTrue(Thread.interrupted());
        }
    }
}

package dev.vbash;

import static dev.vbash.Checks.assertContains;
import static dev.vbash.Checks.assertFails;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.vbash.ExitStatus.Termination;
import dev.vbash.LimitExceededException.Limit;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.InterruptedIOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

@Timeout(60)
class JobTest {
    private static final int BUFFER = 1 << 20;

    @AutoClose
    private final Bash bash = Bash.builder().build();

    @ParameterizedTest
    @EnumSource
    void aJobAnswersBetweenCalls(Backend backend) throws Exception {
        if (backend != Backend.VIRTUAL) {
            Checks.needLinuxBackends();
        }
        try (Bash shell = Bash.builder().backend(backend).build()) {
            String script = "while read -r word; do echo \"$1 $word\"; done; echo bye >&2; exit 3";
            Job job = shell.spawn(script, ExecOptions.defaults().args("$(grüß)"));
            BufferedReader answers = new BufferedReader(new InputStreamReader(job.stdout(), UTF_8));
            job.stdin().write("dich\n".getBytes(UTF_8));
            assertEquals("$(grüß) dich", answers.readLine());
            assertEquals("call\n", shell.execOrThrow("echo call").stdout());
            assertEquals(List.of(job), shell.jobs());
            assertEquals(script, job.command());
            assertEquals(Optional.empty(), job.waitFor(Duration.ofMillis(1)));

            job.stdin().close();
            assertEquals(new ExitStatus(3, Termination.EXITED, Optional.empty(), "exit status 3"), job.waitFor());
            assertEquals("bye\n", job.newOutput().stderr());
            assertEquals("", job.newOutput().stderr());
            assertContains(assertThrows(IOException.class, () -> job.stdin().write(1)).getMessage(), "has ended");
        }
    }

    @Test
    void anyBytesPassAndNoneIsLost() throws Exception {
        byte[] bytes = new byte[3 * BUFFER + 1];
        new Random(1).nextBytes(bytes);
        Job job = bash.spawn("cat");
        FutureTask<byte[]> reading = new FutureTask<>(job.stdout()::readAllBytes);
        new Thread(reading).start();
        try (OutputStream input = job.stdin()) {
            input.write(bytes);
        }
        assertTrue(job.waitFor().isSuccess());
        assertArrayEquals(bytes, reading.get());
    }

    @Test
    void outputThatNobodyReadsDoesNotHoldAWaitUpAndItsLossIsTold() throws Exception {
        String script = "head -c " + (BUFFER + 5) + " /dev/zero";
        Job counted = bash.spawn(script);
        assertTrue(counted.waitFor().isSuccess());
        Job.Output output = counted.newOutput();
        assertEquals(BUFFER + 5, output.stdoutBytes().length + output.stdoutDropped());

        Job read = bash.spawn("head -c " + 4 * BUFFER + " /dev/zero");
        read.waitFor();
        assertContains(assertThrows(IOException.class, read.stdout()::read).getMessage(), "were dropped");
    }

    @Test
    void aCallLeavesJobsOnlyIfAsked() throws Exception {
        ExecOptions brief = ExecOptions.defaults().timeout(Duration.ofMillis(50));
        assertFails(4, "raise it with ExecOptions.timeout", () -> bash.exec("sleep 600 &", brief));
        assertEquals(List.of(), bash.jobs());

        String pid = bash.exec("sleep 600 & echo $!", ExecOptions.defaults().leaveJobs()).stdout().strip();
        Job job = bash.jobs().get(0);
        assertEquals(List.of(Long.valueOf(pid)), job.pids());
        bash.execOrThrow("kill $!");
        assertEquals(143, job.waitFor().code());
    }

    @Test
    void aJobEndsByAKillItsOwnTimeoutOrItsSandboxsEnd() throws Exception {
        Job killed = bash.spawn("sleep 600");
        Job left = bash.spawn("sleep 600");
        killed.kill();
        assertEquals(Termination.CANCELLED, killed.waitFor(Duration.ofSeconds(Long.MAX_VALUE)).orElseThrow().termination());

        Job timed = bash.spawn("sleep 600", ExecOptions.defaults().timeout(Duration.ofMillis(10)));
        assertEquals(Optional.of(Limit.TIMEOUT), timed.waitFor().limit());

        bash.cancel();
        assertFails(7, "cancelled", () -> bash.spawn("true"));
        assertTrue(left.isAlive());
        bash.close();
        assertFalse(left.isAlive());
        assertEquals(130, left.waitFor().code());
        assertFails(1, "closed", bash::jobs);
    }

    @Test
    void anInterruptEndsEachWaitAndSparesTheJob() throws Exception {
        Job job = bash.spawn("sleep 600");
        InputStream output = job.stdout();
        assertInstanceOf(InterruptedException.class, interrupt(job::waitFor));
        assertInstanceOf(InterruptedException.class, interrupt(() -> job.waitFor(Duration.ofHours(1))));
        assertInstanceOf(InterruptedIOException.class, interrupt(output::read));
        assertInstanceOf(InterruptedIOException.class, interrupt(() -> {
            job.stdin().write(new byte[8 * BUFFER]);
            return null;
        }));
        assertTrue(job.isAlive());
        output.close();
        assertContains(assertThrows(IOException.class, output::read).getMessage(), "closed");
    }

    @Test
    void aJobThatNobodyHoldsKeepsItsInput() throws Exception {
        bash.spawn("cat").stdin().write('a');
        for (int i = 0; i < 3; i++) {
            bash.jobs();
            System.gc();
        }
        Job job = bash.jobs().get(0);
        try (OutputStream input = job.stdin()) {
            input.write('b');
        }
        assertEquals("ab", new String(job.stdout().readAllBytes(), UTF_8));
    }

    @Test
    void aJobHasItsOwnDenials() throws Exception {
        Job job = bash.spawn("curl -s http://blocked.test");
        job.waitFor();
        assertEquals(List.of("blocked.test:80"), job.denials().stream().map(Denial::subject).toList());
    }

    @Test
    void optionsThatCannotHoldAreRefused() {
        assertFails(1, "Job.stdin", () -> bash.spawn("cat", ExecOptions.defaults().stdin("")));
        assertFails(1, "not above zero", () -> ExecOptions.defaults().timeout(Duration.ZERO));
    }

    /** What {@code wait} throws if it is interrupted while it is in the native library. */
    private static Throwable interrupt(Callable<?> wait) {
        FutureTask<?> task = new FutureTask<>(wait);
        Thread thread = new Thread(task);
        thread.start();
        while (thread.isAlive() && Arrays.stream(thread.getStackTrace()).noneMatch(JobTest::isNativeCall)) {
            Thread.yield();
        }
        thread.interrupt();
        return assertThrows(ExecutionException.class, task::get).getCause();
    }

    private static boolean isNativeCall(StackTraceElement frame) {
        return frame.isNativeMethod() && frame.getClassName().equals(Native.class.getName());
    }
}

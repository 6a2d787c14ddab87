package dev.vbash;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.InputStream;
import java.io.InterruptedIOException;
import java.io.OutputStream;
import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;

/**
 * A script from {@link Bash#spawn(String)}, or all that one call {@linkplain ExecOptions#leaveJobs left running}. It
 * shares the sandbox's limits on memory and processes, and ends when the sandbox is closed.
 *
 * <p>Any thread may use it, even during a call. An interrupt ends any wait, and leaves the job running. A stream then
 * throws {@link InterruptedIOException}, and the thread stays interrupted.
 *
 * <p>Each stream holds 1 MiB. When that is full, a spawned job waits, and one that a call left loses its oldest output.
 * One read then throws, and tells how much is lost.
 */
public final class Job implements AutoCloseable {
    /**
     * What a job has printed since it was last read.
     *
     * @param stdoutBytes standard output
     * @param stderrBytes standard error
     * @param stdoutDropped how many bytes were lost before this standard output
     * @param stderrDropped how many bytes were lost before this standard error
     */
    public record Output(byte[] stdoutBytes, byte[] stderrBytes, long stdoutDropped, long stderrDropped) {
        /** {@return standard output as UTF-8, with U+FFFD for any other bytes, and for a character that is cut} */
        public String stdout() {
            return new String(stdoutBytes, UTF_8);
        }

        /** {@return standard error as UTF-8, with U+FFFD for any other bytes, and for a character that is cut} */
        public String stderr() {
            return new String(stderrBytes, UTF_8);
        }
    }

    /** Whoever holds a job keeps its sandbox from being freed as garbage. */
    private final Bash bash;
    private final long handle;
    private final int id;
    private final String command;
    private final Cleaner.Cleanable cleanable;
    private InputStream stdout;
    private InputStream stderr;

    Job(Bash bash, Fields fields) {
        long number = fields.number();
        this.bash = bash;
        handle = number;
        id = fields.integer();
        command = fields.text();
        cleanable = Bash.CLEANER.register(this, () -> Native.call(number, null, "job.release"));
    }

    /** {@return its number among the sandbox's jobs, which the model's tools use too} */
    public int id() {
        return id;
    }

    /** {@return the start of its script} */
    public String command() {
        return command;
    }

    /** {@return the processes that it started with, by the ids that the sandbox's commands see} */
    public List<Long> pids() {
        return call("pids").rest(Fields::number);
    }

    /** {@return what it has tried and the sandbox has blocked, so far} */
    public List<Denial> denials() {
        return call("denials").rest(Denial::read);
    }

    /** {@return whether any of its processes is left} */
    public boolean isAlive() {
        return call("is-running").flag();
    }

    /** {@return its standard input, which is not buffered} Closing it ends the input. */
    public OutputStream stdin() {
        return new NativeOutput() {
            @Override
            int send(byte[] bytes) throws InterruptedIOException {
                checkForInterrupt();
                return call("write", (Object) bytes).integer();
            }

            @Override
            public void close() {
                call("close-input");
            }
        };
    }

    /** {@return its standard output} Until you close it, {@link #waitFor()} counts on you to read it. */
    public synchronized InputStream stdout() {
        if (stdout == null) {
            stdout = open("stdout");
        }
        return stdout;
    }

    /** {@return its standard error} Until you close it, {@link #waitFor()} counts on you to read it. */
    public synchronized InputStream stderr() {
        if (stderr == null) {
            stderr = open("stderr");
        }
        return stderr;
    }

    /** {@return the output that nobody has read, without waiting for more} */
    public Output newOutput() {
        Fields reply = call("new-output");
        return new Output(reply.bytes(), reply.bytes(), reply.number(), reply.number());
    }

    /**
     * Waits for its end. From now on, a stream that you have not opened keeps only its latest 1 MiB, so that the job
     * cannot wait for ever. Its input stays open.
     *
     * @return how it ended
     * @throws InterruptedException if this thread is interrupted
     */
    public ExitStatus waitFor() throws InterruptedException {
        Optional<ExitStatus> status = Optional.empty();
        while (status.isEmpty()) {
            checkForInterruptOfWait();
            // Another thread may close a stream meanwhile.
            call("keep-latest-output");
            status = waitBriefly(Long.MAX_VALUE);
        }
        return status.get();
    }

    /**
     * Waits for its end, for a while. No output is dropped for this, so a job whose stream is full does not end.
     *
     * @param time the longest wait, which may be zero
     * @return how it ended, or empty if it still runs
     * @throws InterruptedException if this thread is interrupted
     */
    public Optional<ExitStatus> waitFor(Duration time) throws InterruptedException {
        long whole = Math.max(0, TimeUnit.NANOSECONDS.convert(Fields.present(time)));
        long start = System.nanoTime();
        long left = whole;
        Optional<ExitStatus> status;
        do {
            checkForInterruptOfWait();
            status = waitBriefly(left);
            left = whole - (System.nanoTime() - start);
        } while (status.isEmpty() && left > 0);
        return status;
    }

    /** Ends all of its processes, and does not wait for that. Its output so far can still be read. */
    public void kill() {
        call("kill");
    }

    /** The same as {@link #kill}, for {@code try} with resources. */
    @Override
    public void close() {
        kill();
    }

    /** {@return whether the other is the same job of the same sandbox} */
    @Override
    public boolean equals(Object other) {
        return other instanceof Job job && job.bash == bash && job.id == id;
    }

    @Override
    public int hashCode() {
        return 31 * bash.hashCode() + id;
    }

    @Override
    public String toString() {
        return "Job[id=" + id + ", command=" + command + "]";
    }

    void release() {
        cleanable.clean();
    }

    /** The library cuts the wait short, so that an interrupt is noticed soon. */
    private Optional<ExitStatus> waitBriefly(long nanoseconds) {
        return ExitStatus.readIfPresent(call("wait", nanoseconds));
    }

    private InputStream open(String stream) {
        call("open-output", stream);
        return new NativeInput() {
            @Override
            byte[] receive(int most) throws InterruptedIOException {
                Fields reply;
                do {
                    checkForInterrupt();
                    reply = call("read", stream, most);
                } while (!reply.hasNext());
                return reply.bytes();
            }

            @Override
            public void close() {
                call("close-output", stream);
            }
        };
    }

    private void checkForInterrupt() throws InterruptedIOException {
        if (Thread.currentThread().isInterrupted()) {
            throw new InterruptedIOException("interrupted at a stream of job " + id);
        }
    }

    private void checkForInterruptOfWait() throws InterruptedException {
        if (Thread.interrupted()) {
            throw new InterruptedException("interrupted while waiting for job " + id);
        }
    }

    private Fields call(String operation, Object... arguments) {
        try {
            return Native.call(handle, null, "job." + operation, arguments);
        } finally {
            Reference.reachabilityFence(this);
        }
    }
}

package dev.vbash;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.Serializable;
import java.time.Duration;
import java.util.List;

/** What a script printed, and how it ended. Streams that went to {@link ExecOptions#output} are empty here. */
public final class ExecResult implements Serializable {
    private static final long serialVersionUID = 1L;

    /** The exit status. */
    private final int exitCode;
    /** Standard output. */
    private final byte[] stdout;
    /** Standard error. */
    private final byte[] stderr;
    /** Whether standard output was cut. */
    private final boolean stdoutTruncated;
    /** Whether standard error was cut. */
    private final boolean stderrTruncated;
    /** The call's wall time. */
    private final long nanoseconds;
    /** What was blocked, or null if nothing was. */
    private final Denial[] denials;
    /** The exported variables, or null. */
    private final String finalEnvJson;

    private ExecResult(int exitCode, Fields reply) {
        this.exitCode = exitCode;
        stdout = reply.bytes();
        stderr = reply.bytes();
        stdoutTruncated = reply.flag();
        stderrTruncated = reply.flag();
        nanoseconds = reply.number();
        denials = readDenials(reply);
        finalEnvJson = reply.hasNext() ? reply.text() : null;
    }

    private static Denial[] readDenials(Fields reply) {
        int count = (int) reply.number();
        if (count == 0) {
            return null;
        }
        Denial[] denials = new Denial[count];
        for (int i = 0; i < count; i++) {
            denials[i] = Denial.read(reply);
        }
        return denials;
    }

    /** Throws unless the script ran to its end. */
    static ExecResult read(Fields reply) {
        ExitStatus status = ExitStatus.read(reply);
        ExecResult result = new ExecResult(status.code(), reply);
        return switch (status.termination()) {
            case EXITED -> result;
            case CANCELLED -> throw Turn.cancelled();
            case LIMIT -> throw new LimitExceededException(status.limit().orElseThrow(), status.message(), result);
        };
    }

    /** {@return the script's exit status, from 0 to 255} */
    public int exitCode() {
        return exitCode;
    }

    /** {@return standard output as UTF-8, with U+FFFD for any other bytes} */
    public String stdout() {
        return new String(stdout, UTF_8);
    }

    /** {@return standard error as UTF-8, with U+FFFD for any other bytes} */
    public String stderr() {
        return new String(stderr, UTF_8);
    }

    /** {@return a copy of standard output} */
    public byte[] stdoutBytes() {
        return stdout.clone();
    }

    /** {@return a copy of standard error} */
    public byte[] stderrBytes() {
        return stderr.clone();
    }

    /** {@return whether standard output was cut at the limit} See {@link Bash.Builder#maxOutputBytes}. */
    public boolean stdoutTruncated() {
        return stdoutTruncated;
    }

    /** {@return whether standard error was cut at the limit} */
    public boolean stderrTruncated() {
        return stderrTruncated;
    }

    /** {@return the call's wall time} */
    public Duration duration() {
        return Duration.ofNanos(nanoseconds);
    }

    /** {@return what the script tried and the sandbox blocked} */
    public List<Denial> denials() {
        return denials == null ? List.of() : List.of(denials);
    }

    /** {@return the exported variables as a JSON object} It is null without {@link Bash.Builder#captureFinalEnv}. */
    public String finalEnvJson() {
        return finalEnvJson;
    }

    @Override
    public String toString() {
        return "ExecResult[exitCode=" + exitCode + ", stdout=" + stdout() + ", stderr=" + stderr() + "]";
    }
}

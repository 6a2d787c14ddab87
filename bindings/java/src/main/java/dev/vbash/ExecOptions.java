package dev.vbash;

import static dev.vbash.Fields.present;

import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeUnit;

/**
 * The arguments and streams of one call. It is immutable: each method gives a changed copy.
 *
 * <p>The streams are never closed. If one throws, the script is stopped, and the call throws with
 * {@link BashException#IO_ERROR} and that cause.
 */
public final class ExecOptions {
    private static final ExecOptions DEFAULTS = new ExecOptions(Run.DEFAULT, new byte[0], null, null, null);

    /** What does not concern the streams. The timeout may be null. */
    private record Run(List<String> args, Duration timeout, boolean leavesJobs) {
        static final Run DEFAULT = new Run(List.of(), null, false);
    }

    private final Run run;
    final byte[] input;
    final InputStream stdin;
    final OutputStream stdout;
    final OutputStream stderr;

    private ExecOptions(Run run, byte[] input, InputStream stdin, OutputStream stdout, OutputStream stderr) {
        this.run = run;
        this.input = input;
        this.stdin = stdin;
        this.stdout = stdout;
        this.stderr = stderr;
    }

    /** {@return no arguments, no input, and output collected in the result} */
    public static ExecOptions defaults() {
        return DEFAULTS;
    }

    /**
     * {@return a copy with these positional parameters} It is the safe way to give a script untrusted text.
     *
     * @param values {@code $1}, {@code $2} and so on
     */
    public ExecOptions args(String... values) {
        List<String> copy = Arrays.stream(present(values)).map(Fields::present).toList();
        return with(new Run(copy, run.timeout, run.leavesJobs));
    }

    /**
     * {@return a copy with a time limit of its own} It can shorten a call's time, but not lengthen it. It is the only
     * time limit of a {@linkplain Bash#spawn(String, ExecOptions) spawned job}.
     *
     * @param time more than zero
     */
    public ExecOptions timeout(Duration time) {
        if (present(time).isNegative() || time.isZero()) {
            throw new BashException(BashException.INVALID_ARGUMENT, "the timeout " + time + " is not above zero");
        }
        return with(new Run(run.args, time, run.leavesJobs));
    }

    /**
     * {@return a copy whose call ends with its script, and not with its last process} What still runs 100 ms later
     * becomes one of the sandbox's {@link Bash#jobs}, which has no time limit and no input.
     */
    public ExecOptions leaveJobs() {
        return with(new Run(run.args, run.timeout, true));
    }

    /**
     * {@return a copy with this standard input}
     *
     * @param text the whole input, sent as UTF-8
     */
    public ExecOptions stdin(String text) {
        return stdin(Fields.utf8(present(text)));
    }

    /**
     * {@return a copy with this standard input}
     *
     * @param bytes the whole input
     */
    public ExecOptions stdin(byte[] bytes) {
        return new ExecOptions(run, present(bytes).clone(), null, stdout, stderr);
    }

    /**
     * {@return a copy with this standard input} The stream is read ahead, and a read that waits outlives the call, so
     * do not give it to another call.
     *
     * @param stream read on another thread when the script asks, so that a blocked read cannot delay a timeout
     */
    public ExecOptions stdin(InputStream stream) {
        return new ExecOptions(run, DEFAULTS.input, present(stream), stdout, stderr);
    }

    /**
     * {@return a copy that streams the output} Both are written and flushed on the thread that runs the call, which
     * cannot end while one blocks.
     *
     * @param out for standard output
     * @param err for standard error, which may be the same stream
     */
    public ExecOptions output(OutputStream out, OutputStream err) {
        return new ExecOptions(run, input, stdin, present(out), present(err));
    }

    boolean hasStreams() {
        return input != DEFAULTS.input || stdin != null || stdout != null;
    }

    /** The fields that the native library makes a request of. */
    List<Object> request(String script) {
        Object nanoseconds = run.timeout == null ? "" : TimeUnit.NANOSECONDS.convert(run.timeout);
        List<Object> fields = new ArrayList<>(List.of(present(script), nanoseconds, run.leavesJobs));
        fields.addAll(run.args);
        return fields;
    }

    private ExecOptions with(Run changed) {
        return new ExecOptions(changed, input, stdin, stdout, stderr);
    }
}

package dev.vbash;

import static dev.vbash.Fields.present;

import java.io.InputStream;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.List;

/**
 * The arguments and streams of one call. It is immutable: each method gives a changed copy.
 *
 * <p>The streams are never closed. If one throws, the script is stopped, and the call throws with
 * {@link BashException#IO_ERROR} and that cause.
 */
public final class ExecOptions {
    private static final ExecOptions DEFAULTS = new ExecOptions(List.of(), new byte[0], null, null, null);

    final List<String> args;
    final byte[] input;
    final InputStream stdin;
    final OutputStream stdout;
    final OutputStream stderr;

    private ExecOptions(List<String> args, byte[] input, InputStream stdin, OutputStream stdout, OutputStream stderr) {
        this.args = args;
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
        return new ExecOptions(copy, input, stdin, stdout, stderr);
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
        return new ExecOptions(args, present(bytes).clone(), null, stdout, stderr);
    }

    /**
     * {@return a copy with this standard input} The stream is read ahead, and a read that waits outlives the call, so
     * do not give it to another call.
     *
     * @param stream read on another thread when the script asks, so that a blocked read cannot delay a timeout
     */
    public ExecOptions stdin(InputStream stream) {
        return new ExecOptions(args, DEFAULTS.input, present(stream), stdout, stderr);
    }

    /**
     * {@return a copy that streams the output} Both are written and flushed on the thread that runs the call, which
     * cannot end while one blocks.
     *
     * @param out for standard output
     * @param err for standard error, which may be the same stream
     */
    public ExecOptions output(OutputStream out, OutputStream err) {
        return new ExecOptions(args, input, stdin, present(out), present(err));
    }
}

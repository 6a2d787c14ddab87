package dev.vbash;

import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;

/** One run of a {@link Command}. Once that has ended or been stopped, its streams and files fail. */
public final class Invocation extends SandboxFiles {
    private static final int MOST_READ = 1 << 16;

    private final long handle;
    private final String cwd;
    private final List<String> args;

    Invocation(Fields fields) {
        handle = fields.number();
        cwd = fields.text();
        args = fields.rest(Fields::text);
    }

    /** {@return the arguments after the command's name, as UTF-8} */
    public List<String> args() {
        return args;
    }

    /** {@return the sandbox folder that it runs in} */
    public String cwd() {
        return cwd;
    }

    /** {@return the exported variables} */
    public Map<String, String> env() {
        return call("variables").rest(fields -> Map.entry(fields.text(), fields.text())).stream()
                .collect(Collectors.toUnmodifiableMap(Map.Entry::getKey, Map.Entry::getValue, (first, last) -> last));
    }

    /** {@return standard input} Each read crosses threads: for small ones, use a {@link BufferedInputStream}. */
    public InputStream stdin() {
        return new InputStream() {
            @Override
            public int read() throws IOException {
                byte[] one = new byte[1];
                return read(one) < 0 ? -1 : one[0] & 0xff;
            }

            @Override
            public int read(byte[] buffer, int offset, int length) throws IOException {
                Objects.checkFromIndexSize(offset, length, buffer.length);
                if (length == 0) {
                    return 0;
                }
                byte[] bytes = transfer("stdin", Math.min(length, MOST_READ)).bytes();
                System.arraycopy(bytes, 0, buffer, offset, bytes.length);
                return bytes.length == 0 ? -1 : bytes.length;
            }
        };
    }

    /** {@return standard output, which is not buffered} */
    public OutputStream stdout() {
        return output("stdout");
    }

    /** {@return standard error, which is not buffered} */
    public OutputStream stderr() {
        return output("stderr");
    }

    /** {@return whether nobody waits for this command any more} */
    public boolean isCancelled() {
        try {
            return call("is-cancelled").flag();
        } catch (BashException ended) {
            return true;
        }
    }

    @Override
    Fields call(String operation, Object... arguments) {
        return Native.call(handle, null, "command." + operation, arguments);
    }

    private OutputStream output(String name) {
        return new OutputStream() {
            @Override
            public void write(int value) throws IOException {
                transfer(name, new byte[] {(byte) value});
            }

            @Override
            public void write(byte[] bytes, int offset, int length) throws IOException {
                Objects.checkFromIndexSize(offset, length, bytes.length);
                transfer(name, Arrays.copyOfRange(bytes, offset, offset + length));
            }
        };
    }

    private Fields transfer(String stream, Object argument) throws IOException {
        try {
            return call(stream, argument);
        } catch (BashException failure) {
            throw new IOException(failure.getMessage(), failure);
        }
    }
}

package dev.vbash;

import java.io.BufferedInputStream;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** One run of a {@link Command}. Once that has ended or been stopped, its streams and files fail. */
public final class Invocation extends SandboxFiles {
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
        return new NativeInput() {
            @Override
            byte[] receive(int most) {
                return call("stdin", most).bytes();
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
        return new NativeOutput() {
            @Override
            int send(byte[] bytes) {
                call(name, (Object) bytes);
                return bytes.length;
            }
        };
    }
}

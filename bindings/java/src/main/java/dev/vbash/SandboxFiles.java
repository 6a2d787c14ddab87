package dev.vbash;

import java.util.List;

/**
 * A sandbox's files, with the rights that its commands have. Paths are the sandbox's own, and a relative one starts at
 * its working folder. A failure throws with {@link BashException#IO_ERROR}.
 */
public abstract sealed class SandboxFiles permits Bash, Invocation {
    SandboxFiles() {}

    abstract Fields call(String operation, Object... arguments);

    /**
     * Creates or overwrites a file, and creates its missing parents.
     *
     * @param path the file
     * @param text its content, written as UTF-8
     */
    public final void writeFile(String path, String text) {
        call("files.write", path, text);
    }

    /**
     * Creates or overwrites a file, and creates its missing parents.
     *
     * @param path the file
     * @param content its content
     */
    public final void writeFile(String path, byte[] content) {
        call("files.write", path, content);
    }

    /**
     * {@return a file's content as UTF-8, with U+FFFD for any other bytes}
     *
     * @param path the file
     */
    public final String readFile(String path) {
        return call("files.read", path).text();
    }

    /**
     * {@return a file's content}
     *
     * @param path the file
     */
    public final byte[] readFileBytes(String path) {
        return call("files.read", path).bytes();
    }

    /**
     * {@return the names in a folder, sorted}
     *
     * @param path the folder
     */
    public final List<String> list(String path) {
        return call("files.list", path).rest(Fields::text);
    }

    /**
     * Creates a folder.
     *
     * @param path the folder
     * @param recursive whether to create its parents too, and to accept a folder that exists
     */
    public final void mkdir(String path, boolean recursive) {
        call("files.mkdir", path, recursive);
    }

    /**
     * Removes a file, a symbolic link or an empty folder.
     *
     * @param path what to remove
     * @param recursive whether to remove a folder with all that it holds
     */
    public final void remove(String path, boolean recursive) {
        call("files.remove", path, recursive);
    }
}

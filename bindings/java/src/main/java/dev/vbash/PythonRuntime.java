package dev.vbash;

import static dev.vbash.Fields.present;

import java.net.URI;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Consumer;

/**
 * What the virtual backend's {@code python3} and {@code sqlite3} run on. It is prepared once, in a folder.
 *
 * <p>A sandbox uses the one in the user's state folder, unless {@link Bash.Builder#python} gives it another. The folder
 * holds machine code that the JVM runs, so nothing untrusted may be able to write there.
 */
public final class PythonRuntime {
    private final Path folder;

    private PythonRuntime(Path folder) {
        this.folder = folder;
    }

    /**
     * {@return the runtime in a folder} Nothing is read until a script starts Python.
     *
     * @param folder where it was installed, or will be
     */
    public static PythonRuntime at(Path folder) {
        return new PythonRuntime(present(folder).toAbsolutePath());
    }

    /**
     * {@return the runtime in a folder, which is checked now} If it is missing, damaged or outdated, this throws with
     * {@link BashException#INVALID_CONFIGURATION}.
     *
     * @param folder where it was installed
     */
    public static PythonRuntime open(Path folder) {
        return at(Path.of(Native.call(0, null, "python.open", folder).text()));
    }

    /** {@return an installer that downloads the pinned archive, and prepares it in the user's state folder} */
    public static Installer installer() {
        return new Installer();
    }

    /** {@return its folder} */
    public Path folder() {
        return folder;
    }

    /** A step of an installation. */
    public enum Stage {
        /** The archive is fetched. */
        DOWNLOADING,
        /** The archive is unpacked. */
        UNPACKING,
        /** The interpreter is compiled to machine code, which takes most of the time. */
        COMPILING,
        /** The standard library is compiled to bytecode. */
        LIBRARY,
        /** The interpreter is started once, and its memory is saved. */
        STARTING
    }

    /**
     * How far an installation has come.
     *
     * @param stage what it is doing
     * @param receivedBytes how much of the archive has come while it downloads, and otherwise 0
     * @param totalBytes the archive's length while it downloads, and otherwise 0
     */
    public record Progress(Stage stage, long receivedBytes, long totalBytes) {}

    /** Installs a runtime. */
    public static final class Installer {
        /** Each setting's name, then its value. A later one wins. */
        private final List<byte[]> settings = new ArrayList<>();
        private Consumer<Progress> listener = progress -> {};

        private Installer() {}

        /**
         * Takes the archive from a file, and uses no network.
         *
         * @param file a copy of the pinned archive
         * @return this installer
         */
        public Installer archiveFile(Path file) {
            return set("file", file);
        }

        /**
         * Downloads the archive from another address, such as a mirror's.
         *
         * @param url where a copy of the pinned archive is
         * @return this installer
         */
        public Installer archiveUrl(URI url) {
            return set("url", url);
        }

        /**
         * Prepares the runtime in a folder of its own, and not in the user's state folder.
         *
         * @param folder it is created if it is missing
         * @return this installer
         */
        public Installer folder(Path folder) {
            return set("folder", folder);
        }

        /**
         * Sets who hears of each step, on the thread that installs. It hears nothing if there is nothing to do.
         *
         * @param listener if it throws, it hears no more, and {@link #install} throws once it has finished
         * @return this installer
         */
        public Installer onProgress(Consumer<Progress> listener) {
            this.listener = present(listener);
            return this;
        }

        /**
         * Installs the runtime, unless the folder has a good one already. It cannot be interrupted. A wrong archive
         * throws with {@link BashException#INVALID_ARGUMENT}, and a failed download or write with
         * {@link BashException#IO_ERROR}. The runtime that was there then stays as it was.
         *
         * @return the runtime
         */
        public PythonRuntime install() {
            Relay relay = new Relay(listener);
            String folder = Native.call(0, relay, "python.install", settings.toArray()).text();
            if (relay.failure != null) {
                String message = "the runtime is installed, but the listener failed: " + relay.failure;
                throw new BashException(BashException.IO_ERROR, message, relay.failure);
            }
            return at(Path.of(folder));
        }

        private Installer set(String name, Object value) {
            Collections.addAll(settings, Fields.encode(name, value));
            return this;
        }
    }

    /** Passes the native library's progress to a listener. */
    private static final class Relay implements Native.Peer {
        private final Consumer<Progress> listener;
        private Throwable failure;

        Relay(Consumer<Progress> listener) {
            this.listener = listener;
        }

        @Override
        public byte[][] answer(byte[][] values) {
            if (failure != null) {
                return null;
            }
            Fields fields = new Fields(values);
            try {
                listener.accept(new Progress(Stage.valueOf(fields.text()), fields.number(), fields.number()));
                return new byte[0][];
            } catch (Throwable thrown) {
                failure = thrown;
                return null;
            }
        }
    }
}

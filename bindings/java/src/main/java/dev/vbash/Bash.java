package dev.vbash;

import static dev.vbash.Fields.present;

import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/**
 * A bash, its tools and its files, all in memory. No process is spawned, unless you choose another {@link Backend} or
 * a {@link Builder#hostCommand}. The working folder, variables, functions and files last from call to call.
 *
 * <pre>{@code
 * try (Bash bash = Bash.builder().file("/fruit", "pear\napple\n").build()) {
 *     System.out.print(bash.exec("sort /fruit").stdout());
 * }
 * }</pre>
 *
 * <p>Any thread may use it. Calls take turns, except {@link #cancel} and {@link #close}, which never wait. A callback
 * that uses a sandbox while that one runs a script gets an exception instead of a deadlock.
 */
public final class Bash extends SandboxFiles implements AutoCloseable {
    private static final Cleaner CLEANER = Cleaner.create();
    private static final ExecutorService BACKGROUND = Executors.newCachedThreadPool(task -> {
        Thread thread = new Thread(task, "vbash");
        thread.setDaemon(true);
        return thread;
    });

    private final Gate gate;
    private final Cleaner.Cleanable cleanable;
    private final Commands commands;
    private final boolean capturesEnv;

    private Bash(Fields created, Commands commands, boolean capturesEnv) {
        this.gate = new Gate(created.number());
        this.cleanable = CLEANER.register(this, gate::close);
        this.commands = commands;
        this.capturesEnv = capturesEnv;
    }

    /** {@return the settings of a sandbox with no host files, no network and the default limits} */
    public static Builder builder() {
        return new Builder();
    }

    /**
     * Runs a script with no input. See {@link #exec(String, ExecOptions)}.
     *
     * @param script bash source
     * @return what it printed, and its exit code
     */
    public ExecResult exec(String script) {
        return exec(script, ExecOptions.defaults());
    }

    /**
     * Runs a script. A limit throws {@link LimitExceededException}. {@link #cancel}, {@link #close} or an interrupt
     * stops it, and it throws with {@link BashException#CANCELLED}; the thread stays interrupted.
     *
     * @param script bash source
     * @param options its arguments and streams
     * @return what it printed, and its exit code
     */
    public ExecResult exec(String script, ExecOptions options) {
        return exec(newTurn(), script, options);
    }

    /**
     * Runs a script that must succeed. Any other exit code throws with {@link BashException#EXECUTION_ERROR}, and
     * standard error in the message.
     *
     * @param script bash source
     * @return what it printed
     */
    public ExecResult execOrThrow(String script) {
        ExecResult result = exec(script);
        if (result.exitCode() != 0) {
            String message = "exit code " + result.exitCode() + ": " + result.stderr();
            throw new BashException(BashException.EXECUTION_ERROR, message.stripTrailing());
        }
        return result;
    }

    /**
     * Runs a script with no input, on a daemon thread. See {@link #execAsync(String, ExecOptions)}.
     *
     * @param script bash source
     * @return its result
     */
    public CompletableFuture<ExecResult> execAsync(String script) {
        return execAsync(script, ExecOptions.defaults());
    }

    /**
     * Runs a script on a daemon thread. Cancelling the future, or completing it in any other way, stops that script
     * alone. Calls that wait for the same sandbox start in no fixed order.
     *
     * @param script bash source
     * @param options its arguments and streams
     * @return its result
     */
    public CompletableFuture<ExecResult> execAsync(String script, ExecOptions options) {
        gate.refuseBlockedCallback();
        Turn turn = newTurn();
        CompletableFuture<ExecResult> future = new CompletableFuture<>();
        Future<?> task = BACKGROUND.submit(() -> {
            try {
                future.complete(exec(turn, script, options));
            } catch (Throwable failure) {
                future.completeExceptionally(failure);
            }
        });
        future.whenComplete((result, failure) -> {
            turn.stop();
            // One that still waits for its turn gives its thread back.
            if (!turn.hasStarted()) {
                task.cancel(true);
            }
        });
        return future;
    }

    /** Stops the running script, and refuses later ones until {@link #clearCancel}. */
    public void cancel() {
        gate.setCancelled(true);
    }

    /** Lets scripts run again after {@link #cancel}. */
    public void clearCancel() {
        gate.setCancelled(false);
    }

    /**
     * Mounts a host path read-only. See {@link #mount(String, Path, MountMode)}.
     *
     * @param guest the absolute path that commands see
     * @param host the file or folder on this machine
     */
    public void mount(String guest, String host) {
        mount(guest, host, false);
    }

    /**
     * Mounts a host path. See {@link #mount(String, Path, MountMode)}.
     *
     * @param guest the absolute path that commands see
     * @param host the file or folder on this machine
     * @param writable whether commands may change it for real
     */
    public void mount(String guest, String host, boolean writable) {
        call("mount", guest, host, MountMode.of(writable));
    }

    /**
     * Mounts a host path read-only. See {@link #mount(String, Path, MountMode)}.
     *
     * @param guest the absolute path that commands see
     * @param host the file or folder on this machine
     */
    public void mount(String guest, Path host) {
        mount(guest, host, MountMode.READ_ONLY);
    }

    /**
     * Shows a host path from now on. It must resolve under a prefix given to {@link
     * Builder#allowMountsUnder(String...)}.
     *
     * @param guest the absolute path that commands see
     * @param host the file or folder on this machine
     * @param mode what commands may do to it
     */
    public void mount(String guest, Path host, MountMode mode) {
        call("mount", guest, host, mode);
    }

    /**
     * Removes a mount. What it covered is visible again.
     *
     * @param guest where it is mounted
     */
    public void unmount(String guest) {
        call("unmount", guest);
    }

    /** {@return the sandbox's files, network and limits, for a person} */
    public String explain() {
        return call("explain").text();
    }

    /**
     * {@return why one host path or host is allowed or not}
     *
     * @param subject a path on this machine, or {@code HOST[:PORT]}
     */
    public String explain(String subject) {
        return call("explain", subject).text();
    }

    /** {@return what commands changed in the overlays} */
    public Changes changes() {
        return new Changes(this);
    }

    /**
     * {@return the shell's state and the sandbox's own files} {@link Builder#restore} reads them on any machine. They
     * hold no mount, right or limit, but they do hold the values of variables, unencrypted.
     */
    public byte[] snapshot() {
        return call("snapshot").bytes();
    }

    /**
     * {@return an independent copy of the shell's state and the files} It takes constant time. Both have the same
     * settings and custom commands, and see what either writes to a mount.
     */
    public Bash fork() {
        return new Bash(call("fork"), commands, capturesEnv);
    }

    /** Stops the running script and frees the sandbox. A sandbox that is never closed is freed once it is garbage. */
    @Override
    public void close() {
        cleanable.clean();
    }

    @Override
    Fields call(String operation, Object... arguments) {
        try {
            return gate.call(operation, arguments);
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    Turn newTurn() {
        return new Turn(gate);
    }

    Fields run(Turn turn, Streams streams, String operation, Object... arguments) {
        try {
            return gate.run(turn, streams, operation, arguments);
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    private ExecResult exec(Turn turn, String script, ExecOptions options) {
        boolean reads = present(options).stdin != null;
        boolean writes = options.stdout != null;
        Streams streams = new Streams(options, turn);
        List<Object> arguments = new ArrayList<>(List.of(present(script), options.input, reads, writes, capturesEnv));
        arguments.addAll(options.args);
        Fields reply;
        try {
            reply = run(turn, reads || writes ? streams : null, "exec", arguments.toArray());
        } finally {
            // What a stream threw is the cause of any other failure.
            streams.throwIfFailed();
        }
        return ExecResult.read(reply);
    }

    /** Describes a sandbox. It can build any number of them, and is not thread-safe. */
    public static final class Builder {
        /** Each setting's name, then its values. A later one wins. */
        private final List<byte[]> settings = new ArrayList<>();
        private final Map<String, Command> commands = new HashMap<>();
        private boolean capturesEnv;

        private Builder() {}

        /**
         * Reads settings of your own from a policy file. A later file, and the builder's other calls, win over it.
         *
         * @param file TOML, as for the {@code sandbox} command. Its mounts need {@link #allowMountsUnder(Path)} too
         * @return this builder
         */
        public Builder policyFile(Path file) {
            return set("policy-file", file);
        }

        /**
         * Sets what runs the commands. Only the virtual backend has custom commands, forks and changing mounts.
         *
         * @param backend {@link Backend#VIRTUAL} by default
         * @return this builder
         */
        public Builder backend(Backend backend) {
            return set("backend", backend);
        }

        /**
         * Starts commands in a host folder, which must resolve under a prefix given to {@link #allowMountsUnder(Path)}.
         *
         * @param folder a folder on this machine
         * @param mode what commands may do to it
         * @return this builder
         */
        public Builder workspace(Path folder, MountMode mode) {
            return set("workspace", folder, mode);
        }

        /**
         * Saves the shell's state, the virtual files and the overlays' changes after each call, and carries on from
         * them. While another sandbox has the folder open, {@link #build} waits for it to be closed.
         *
         * @param folder a folder, which the {@code sandbox} command can open too
         * @return this builder
         */
        public Builder session(Path folder) {
            return set("session", folder);
        }

        /**
         * Lets the virtual shell run these programs of the host, under Landlock, with the same mounts, network and
         * limits. It needs Linux and a {@link #workspace}.
         *
         * @param names the programs' names
         * @return this builder
         */
        public Builder hostCommand(String... names) {
            return setEach("host-command", names);
        }

        /**
         * Lets the sandbox start although this machine cannot enforce these parts of its settings.
         *
         * @param names as the refusal gave them
         * @return this builder
         */
        public Builder acceptGap(String... names) {
            return setEach("accept-gap", names);
        }

        /**
         * Sets the folder to start in, which is created. The default is the home.
         *
         * @param path a path in the sandbox
         * @return this builder
         */
        public Builder cwd(String path) {
            return set("cwd", path);
        }

        /**
         * Sets the user's name. The home is {@code /home/NAME}.
         *
         * @param name {@code sandbox} by default
         * @return this builder
         */
        public Builder username(String name) {
            return set("username", name);
        }

        /**
         * Sets the host name.
         *
         * @param name {@code sandbox} by default
         * @return this builder
         */
        public Builder hostname(String name) {
            return set("hostname", name);
        }

        /**
         * Exports a variable. The virtual backend passes none of the JVM's own.
         *
         * @param name its name
         * @param value its value
         * @return this builder
         */
        public Builder env(String name, String value) {
            return set("env", name, value);
        }

        /**
         * Adds a file, and its parents. Under a writable mount, it is written to the host.
         *
         * @param path a path in the sandbox
         * @param text its content, written as UTF-8
         * @return this builder
         */
        public Builder file(String path, String text) {
            return set("files", path, text);
        }

        /**
         * Adds a file, and its parents. Under a writable mount, it is written to the host.
         *
         * @param path a path in the sandbox
         * @param content its content
         * @return this builder
         */
        public Builder file(String path, byte[] content) {
            return set("files", path, present(content).clone());
        }

        /**
         * Makes each result hold {@link ExecResult#finalEnvJson}.
         *
         * @param enabled false by default
         * @return this builder
         */
        public Builder captureFinalEnv(boolean enabled) {
            capturesEnv = enabled;
            return this;
        }

        /**
         * Limits the time of one call.
         *
         * @param millis 30,000 by default
         * @return this builder
         */
        public Builder timeoutMs(long millis) {
            return timeout(Duration.ofMillis(millis));
        }

        /**
         * Limits the time of one call.
         *
         * @param time 30 seconds by default
         * @return this builder
         */
        public Builder timeout(Duration time) {
            return set("timeout", present(time).getSeconds() + "s " + time.getNano() + "ns");
        }

        /**
         * Lets a call run for any time.
         *
         * @return this builder
         */
        public Builder noTimeout() {
            return set("timeout", "none");
        }

        /**
         * Limits the commands that one call runs.
         *
         * @param count unlimited by default
         * @return this builder
         */
        public Builder maxCommands(long count) {
            return set("max-commands", count);
        }

        /**
         * Limits the memory of files, variables, pipes and tools, which lies outside the Java heap.
         *
         * @param bytes 1 GiB by default
         * @return this builder
         */
        public Builder maxMemoryBytes(long bytes) {
            return set("max-memory", bytes);
        }

        /**
         * Limits by how much one call grows the host's files and the overlays.
         *
         * @param bytes 8 GiB by default on the virtual backend, and unlimited on the others
         * @return this builder
         */
        public Builder maxDiskBytes(long bytes) {
            return set("max-disk", bytes);
        }

        /**
         * Limits the virtual processes that are alive at once.
         *
         * @param count 256 by default
         * @return this builder
         */
        public Builder maxProcesses(long count) {
            return set("max-processes", count);
        }

        /**
         * Limits what a result keeps of each stream. The script runs on, and the result is flagged as truncated.
         *
         * @param bytes 16 MiB by default
         * @return this builder
         */
        public Builder maxOutputBytes(long bytes) {
            return set("max-captured-output", bytes);
        }

        /**
         * Ends a call that writes more than this to either stream.
         *
         * @param bytes unlimited by default
         * @return this builder
         */
        public Builder maxStreamedBytes(long bytes) {
            return set("max-output", bytes);
        }

        /**
         * Permits mounts that resolve to these host paths or below them. Without a prefix, every mount is refused.
         *
         * @param prefixes paths that exist
         * @return this builder
         */
        public Builder allowMountsUnder(String... prefixes) {
            return setEach("mount-prefix", prefixes);
        }

        /**
         * Permits mounts that resolve to this host path or below it.
         *
         * @param prefix a path that exists
         * @return this builder
         */
        public Builder allowMountsUnder(Path prefix) {
            return set("mount-prefix", prefix);
        }

        /**
         * Lets a {@linkplain #buildForTenant tenant} mount this host path, or what lies below it.
         *
         * @param prefix a path that exists
         * @param atMost the most that it may do there. An overlay is more than read-only, and less than writable
         * @return this builder
         */
        public Builder allowTenantMountsUnder(Path prefix, MountMode atMost) {
            return set("tenant-prefix", prefix, atMost);
        }

        /**
         * Mounts a host path read-only.
         *
         * @param guest the absolute path that commands see
         * @param host the file or folder on this machine
         * @return this builder
         */
        public Builder mount(String guest, String host) {
            return mount(guest, host, false);
        }

        /**
         * Mounts a host path.
         *
         * @param guest the absolute path that commands see
         * @param host the file or folder on this machine
         * @param writable whether commands may change it for real
         * @return this builder
         */
        public Builder mount(String guest, String host, boolean writable) {
            return set("mount", guest, host, MountMode.of(writable));
        }

        /**
         * Mounts a host path read-only.
         *
         * @param guest the absolute path that commands see
         * @param host the file or folder on this machine
         * @return this builder
         */
        public Builder mount(String guest, Path host) {
            return mount(guest, host, MountMode.READ_ONLY);
        }

        /**
         * Mounts a host path.
         *
         * @param guest the absolute path that commands see
         * @param host the file or folder on this machine
         * @param mode what commands may do to it
         * @return this builder
         */
        public Builder mount(String guest, Path host, MountMode mode) {
            return set("mount", guest, host, mode);
        }

        /**
         * Shows a host path read-only, at its own place. Naming a masked file, such as {@code .env}, unmasks it.
         *
         * @param path a path under a prefix given to {@link #allowMountsUnder(Path)}
         * @return this builder
         */
        public Builder allowRead(Path path) {
            return set("allow-read", path);
        }

        /**
         * Shows a host path writable, at its own place. Naming a protected path lifts its protection.
         *
         * @param path a path under a prefix given to {@link #allowMountsUnder(Path)}
         * @return this builder
         */
        public Builder allowWrite(Path path) {
            return set("allow-write", path);
        }

        /**
         * Hides more of the workspace and the mounts.
         *
         * @param globs each as in {@code .gitignore}
         * @return this builder
         */
        public Builder deny(String... globs) {
            return setEach("deny", globs);
        }

        /**
         * Keeps the changes to overlays in a host folder, and carries on from those that it holds. Otherwise they last
         * as long as the sandbox.
         *
         * @param folder a folder outside the overlays
         * @return this builder
         */
        public Builder keepChangesIn(Path folder) {
            return set("changes-dir", folder);
        }

        /**
         * Lets {@code curl} and {@code wget} reach these hosts. There is no network by default.
         *
         * @param hosts each {@code HOST[:PORT]}, where {@code *.name} stands for the subdomains
         * @return this builder
         */
        public Builder allowNetwork(String... hosts) {
            return setEach("allow-net-out", hosts);
        }

        /**
         * Adds a header, which the script never sees, to every request to an allowed host. It goes over HTTPS only,
         * unless the host names a port other than 443.
         *
         * @param host as for {@link #allowNetwork}
         * @param name the header's name
         * @param value its value
         * @return this builder
         */
        public Builder secretHeader(String host, String name, String value) {
            return set("secret-header", host, name, value);
        }

        /**
         * Adds a command, or replaces a built-in one. It works wherever a program does.
         *
         * @param name its name
         * @param command its code
         * @return this builder
         */
        public Builder command(String name, Command command) {
            commands.put(present(name), present(command));
            return set("command", name);
        }

        /**
         * Gives {@code python3} and {@code sqlite3} this runtime, in place of the user's own. On every backend, its
         * folder is hidden from commands. A tenant's settings cannot name a runtime.
         *
         * @param runtime a prepared runtime
         * @return this builder
         */
        public Builder python(PythonRuntime runtime) {
            return set("python", present(runtime).folder());
        }

        /**
         * Stops the sandbox's clock, which then moves only by what commands sleep. Limits keep real time.
         *
         * @param time a time after 1970
         * @return this builder
         */
        public Builder fixedClock(Instant time) {
            return set("fixed-clock", present(time).getEpochSecond(), time.getNano());
        }

        /**
         * Makes {@code $RANDOM}, {@code /dev/urandom} and the like repeatable, and so guessable.
         *
         * @param seed any number
         * @return this builder
         */
        public Builder randomSeed(long seed) {
            return set("random-seed", seed);
        }

        /**
         * {@return a new sandbox} Bad settings throw with {@link BashException#INVALID_CONFIGURATION}, and a refused
         * mount with {@link BashException#INVALID_ARGUMENT}.
         */
        public Bash build() {
            return create(settings);
        }

        /**
         * Makes a sandbox with a tenant's settings laid over yours. Yours are the most that it may ask for: their
         * backend, session, hosts, host commands and limits. A mount of its own needs {@link #allowTenantMountsUnder},
         * as does one that is added later. If it asks for more, this throws and names the key.
         *
         * @param json an object with the keys of a policy file
         * @return a new sandbox
         */
        public Bash buildForTenant(String json) {
            return createWith("tenant-config", json);
        }

        /**
         * Makes a sandbox that carries on from a snapshot. Its mounts, rights and limits are this builder's. Its user,
         * host name and files are the snapshot's: {@link #file(String, String)} only adds those that are missing.
         *
         * @param snapshot from {@link Bash#snapshot}
         * @return a new sandbox
         */
        public Bash restore(byte[] snapshot) {
            return createWith("snapshot", snapshot);
        }

        /** The setting is for this sandbox alone, so the builder stays as it is. */
        private Bash createWith(String name, Object value) {
            List<byte[]> all = new ArrayList<>(settings);
            Collections.addAll(all, Fields.encode(name, value));
            return create(all);
        }

        private Bash create(List<byte[]> all) {
            Warnings.connect();
            Commands table = commands.isEmpty() ? null : new Commands(commands);
            return new Bash(Native.call(0, table, "create", all.toArray()), table, capturesEnv);
        }

        private Builder set(Object... nameAndValues) {
            Collections.addAll(settings, Fields.encode(nameAndValues));
            return this;
        }

        private Builder setEach(String name, String[] values) {
            for (String value : present(values)) {
                set(name, value);
            }
            return this;
        }
    }
}

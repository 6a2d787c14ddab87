package dev.vbash;

import static dev.vbash.Fields.present;

import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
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
 * <p>Any thread may use it. Calls take turns, except {@link #cancel} and {@link #close}, which wait for no call. A
 * callback that uses a sandbox while that one runs a script gets an exception instead of a deadlock.
 */
public final class Bash extends SandboxFiles implements AutoCloseable {
    static final Cleaner CLEANER = Cleaner.create();
    private static final ExecutorService BACKGROUND = Executors.newCachedThreadPool(task -> {
        Thread thread = new Thread(task, "vbash");
        thread.setDaemon(true);
        return thread;
    });

    private final Gate gate;
    private final Cleaner.Cleanable cleanable;
    private final Callbacks callbacks;
    private final Jobs jobs = new Jobs(this);
    private final boolean capturesEnv;

    private Bash(Fields created, Callbacks callbacks, boolean capturesEnv) {
        this.gate = new Gate(created.number());
        this.cleanable = CLEANER.register(this, gate::close);
        this.callbacks = callbacks;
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
        callbacks.events.refuseListener();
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

    /**
     * Starts a script that runs on between calls. See {@link #spawn(String, ExecOptions)}.
     *
     * @param script bash source
     * @return the running job
     */
    public Job spawn(String script) {
        return spawn(script, ExecOptions.defaults());
    }

    /**
     * Starts a script that runs on between calls, from a copy of the shell's state. The sandbox's time limit does not
     * end it.
     *
     * @param script bash source
     * @param options its arguments and its own time limit. Streams are refused, since the job has its own
     * @return the running job
     */
    public Job spawn(String script, ExecOptions options) {
        return jobs.spawn(script, options);
    }

    /** {@return the jobs that are running and the last 16 that have ended, oldest first} */
    public List<Job> jobs() {
        return jobs.list();
    }

    /** Stops the running script, and refuses later ones until {@link #clearCancel}. Jobs run on. */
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
     * settings and callbacks, and see what either writes to a mount. The copy has no jobs.
     */
    public Bash fork() {
        return new Bash(call("fork"), callbacks, capturesEnv);
    }

    /** Stops the running script and the jobs, and frees the sandbox. One that is never closed is freed as garbage. */
    @Override
    public void close() {
        cleanable.clean();
        callbacks.events.awaitDelivery();
    }

    @Override
    Fields call(String operation, Object... arguments) {
        callbacks.events.refuseListener();
        try {
            return gate.call(operation, arguments);
        } finally {
            callbacks.events.awaitDelivery();
            Reference.reachabilityFence(this);
        }
    }

    Turn newTurn() {
        return new Turn(gate);
    }

    Fields run(Turn turn, Streams streams, String operation, Object... arguments) {
        callbacks.events.refuseListener();
        try {
            return gate.run(turn, streams, operation, arguments);
        } finally {
            callbacks.events.awaitDelivery();
            Reference.reachabilityFence(this);
        }
    }

    private ExecResult exec(Turn turn, String script, ExecOptions options) {
        boolean reads = present(options).stdin != null;
        boolean writes = options.stdout != null;
        Streams streams = new Streams(options, turn);
        List<Object> arguments = new ArrayList<>(List.of(options.input, reads, writes, capturesEnv));
        arguments.addAll(options.request(script));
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
    public static final class Builder extends AccessSettings {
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
            return create(new ArrayList<>(settings));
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
            Callbacks callbacks = newCallbacks(all);
            Native.Peer peer = callbacks.isEmpty() ? null : callbacks;
            return new Bash(Native.call(0, peer, "create", all.toArray()), callbacks, capturesEnv);
        }
    }
}

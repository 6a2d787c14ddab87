package dev.vbash;

import static dev.vbash.Fields.present;

import dev.vbash.Bash.Builder;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.function.Consumer;

/** The builder's settings that are Java code. */
abstract class CallbackSettings extends LimitSettings {
    private final Map<String, Command> commands = new HashMap<>();
    private final List<FileProvider> providers = new ArrayList<>();
    private final List<Callable<byte[]>> contents = new ArrayList<>();
    private final List<Consumer<? super Event>> listeners = new ArrayList<>();
    private HostApprover approver;
    private List<String> approvable = List.of();

    /**
     * Adds a command, or replaces a built-in one. It works wherever a program does.
     *
     * @param name its name
     * @param command its code
     * @return this builder
     */
    public Builder command(String name, Command command) {
        commands.put(present(name), present(command));
        return set("callback", "command", name);
    }

    /**
     * Mounts files that your code supplies, read-only. See {@link #mount(String, FileProvider, MountMode)}.
     *
     * @param guest the absolute path that commands see
     * @param provider the files
     * @return this builder
     */
    public Builder mount(String guest, FileProvider provider) {
        return mount(guest, provider, MountMode.READ_ONLY);
    }

    /**
     * Mounts files that your code supplies, on the virtual backend. They need no prefix.
     *
     * @param guest the absolute path that commands see
     * @param provider the files
     * @param mode what commands may do to them
     * @return this builder
     */
    public Builder mount(String guest, FileProvider provider, MountMode mode) {
        providers.add(present(provider));
        return set("callback", "provider", guest, providers.size() - 1, mode);
    }

    /**
     * Adds a file whose content is asked for when it is first needed. On a Linux backend or in a mount, that is
     * when the sandbox is built.
     *
     * @param path a path in the sandbox
     * @param content runs on a daemon thread, and may block. What it throws is logged, and is an I/O error to commands
     * @return this builder
     */
    public Builder file(String path, Callable<byte[]> content) {
        contents.add(present(content));
        return set("callback", "lazy-file", path, contents.size() - 1);
    }

    /**
     * Adds a listener, which gets each event in order, on a daemon thread. What it throws is logged.
     *
     * <p>A call returns once the listener has had its events, or has been waited for five seconds. After that, no call
     * waits until the listener has caught up. It may stop a call or a job, or close the sandbox, and any other use of
     * the sandbox throws.
     *
     * @param listener hears of this sandbox and its forks
     * @return this builder
     */
    public Builder onEvent(Consumer<? super Event> listener) {
        listeners.add(present(listener));
        return set("callback", "listener");
    }

    /**
     * Appends each event to a file, as a line of JSON. A call whose start cannot be written does not run.
     *
     * @param file a file on this machine, which is created if it is missing
     * @return this builder
     */
    public Builder audit(Path file) {
        return set("audit", file);
    }

    /**
     * Asks about a host that is not allowed, while the command waits. It replaces an earlier approver.
     *
     * @param approver decides
     * @param among the hosts to ask about, as for {@code allowNetwork}. Without any, it is every host and
     *     address, which is refused for a tenant. An approved name other than {@code localhost} reaches only public
     *     addresses, unless it is given here without a wildcard
     * @return this builder
     */
    public Builder approveHosts(HostApprover approver, String... among) {
        List<String> patterns = new ArrayList<>();
        for (String pattern : present(among)) {
            patterns.add(present(pattern));
        }
        this.approver = present(approver);
        approvable = patterns;
        return set("callback", "approver");
    }

    /** The callbacks of one new sandbox. It adds what they still need to that sandbox's settings. */
    final Callbacks newCallbacks(List<byte[]> ownSettings) {
        for (String pattern : approvable) {
            Collections.addAll(ownSettings, Fields.encode("callback", "approvable", pattern));
        }
        ProvidedFiles files = new ProvidedFiles(providers, contents);
        return new Callbacks(new Commands(commands), files, new EventQueue(listeners), approver);
    }
}

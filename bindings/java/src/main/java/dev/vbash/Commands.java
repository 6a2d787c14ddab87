package dev.vbash;

import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;

/** Runs the custom commands of a sandbox and its forks. */
final class Commands {
    private final Map<String, Command> byName;
    private final Map<Invocation, Thread> running = new ConcurrentHashMap<>();

    Commands(Map<String, Command> byName) {
        this.byName = Map.copyOf(byName);
    }

    boolean isEmpty() {
        return byName.isEmpty();
    }

    byte[][] run(Fields fields) {
        Command command = byName.get(fields.text());
        Invocation invocation = new Invocation(fields);
        Callbacks.prepareThreadFor(command);
        running.put(invocation, Thread.currentThread());
        try {
            return Fields.encode(invocation.isCancelled() ? 1 : command.run(invocation) & 0xff);
        } catch (Throwable thrown) {
            return Fields.encode(1, Objects.requireNonNullElse(thrown.getMessage(), thrown.toString()));
        } finally {
            running.remove(invocation);
        }
    }

    /** Interrupts the commands that nobody waits for any more. */
    void interruptAbandoned() {
        running.forEach((invocation, thread) -> {
            if (invocation.isCancelled()) {
                thread.interrupt();
            }
        });
    }
}

package dev.vbash;

/** Leads the native library's calls to the user's code. A sandbox and its forks share one, and keep it alive. */
final class Callbacks implements Native.Peer {
    private static final byte[][] NOTHING = new byte[0][];

    final EventQueue events;
    private final Commands commands;
    private final ProvidedFiles files;
    /** It may be null. */
    private final HostApprover approver;

    Callbacks(Commands commands, ProvidedFiles files, EventQueue events, HostApprover approver) {
        this.commands = commands;
        this.files = files;
        this.events = events;
        this.approver = approver;
    }

    /** Readies a native thread, which a script waits for, to run {@code callback}. */
    static void prepareThreadFor(Object callback) {
        Gate.markCallbackThread();
        Thread.currentThread().setContextClassLoader(callback.getClass().getClassLoader());
    }

    boolean isEmpty() {
        return commands.isEmpty() && files.isEmpty() && !events.hasListeners() && approver == null;
    }

    @Override
    public byte[][] answer(byte[][] values) {
        Fields fields = new Fields(values);
        return switch (fields.text()) {
            case "command" -> commands.run(fields);
            case "files" -> files.answer(fields);
            case "approve" -> Fields.encode(isApproved(fields.text(), fields.integer()));
            case "event" -> {
                events.add(Event.read(fields));
                yield NOTHING;
            }
            case "stopped" -> {
                commands.interruptAbandoned();
                yield NOTHING;
            }
            default -> null;
        };
    }

    private boolean isApproved(String host, int port) {
        prepareThreadFor(approver);
        try {
            return approver.approve(host, port);
        } catch (Throwable thrown) {
            Warnings.log("the approver failed, so " + host + ":" + port + " is refused", thrown);
            return false;
        }
    }
}

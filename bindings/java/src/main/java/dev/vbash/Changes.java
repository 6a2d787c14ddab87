package dev.vbash;

import java.util.ArrayList;
import java.util.List;

/**
 * What commands changed in a sandbox's {@link MountMode#OVERLAY overlays}.
 *
 * <p>Each method takes the paths to act on, as {@link Change#path} gives them. A folder stands for all that it holds.
 * With no path, those that only look take everything, while {@link #apply} and {@link #discard} do nothing. A name
 * that is not UTF-8 can only be chosen through its folder. A rename, or a repository's history, is applied whole even
 * if only a part of it is named. What git ignores is left out, unless it is named or {@link #withIgnored} is used.
 */
public final class Changes {
    /** What happened to a path. A rename is a deletion and an addition. */
    public enum Kind {
        /** The host has nothing there. */
        ADDED,
        /** Its content, mode or kind differs from the host's. */
        MODIFIED,
        /** Only the host has it. */
        DELETED
    }

    /**
     * A path that commands changed.
     *
     * @param path relative in the first folder that was overlaid, and in any other the absolute host path
     * @param kind what happened to it
     * @param isFolder whether it is, or was, a folder
     * @param isConflict whether the host changed it too, so that it will not be applied
     */
    public record Change(String path, Kind kind, boolean isFolder, boolean isConflict) {}

    /**
     * A change that was not applied, and stays in the overlay.
     *
     * @param change the change
     * @param reason why, for a person
     */
    public record Refusal(Change change, String reason) {}

    /**
     * What {@link #apply} did.
     *
     * @param written the changes that the host now has
     * @param refused the others
     */
    public record Applied(List<Change> written, List<Refusal> refused) {}

    private final Bash bash;
    private final boolean hasIgnored;

    Changes(Bash bash) {
        this(bash, false);
    }

    private Changes(Bash bash, boolean hasIgnored) {
        this.bash = bash;
        this.hasIgnored = hasIgnored;
    }

    /** {@return the same changes, with those that git ignores} */
    public Changes withIgnored() {
        return new Changes(bash, true);
    }

    /**
     * {@return the changes, sorted by path}
     *
     * @param paths which ones
     */
    public List<Change> list(String... paths) {
        return call("list", paths).rest(Changes::read);
    }

    /**
     * {@return a unified diff for reading, in which binary files are only named}
     *
     * @param paths which changes
     */
    public String diff(String... paths) {
        return call("diff", paths).text();
    }

    /**
     * {@return a patch that git applies, binary files included}
     *
     * @param paths which changes
     */
    public byte[] patch(String... paths) {
        return call("patch", paths).bytes();
    }

    /**
     * {@return one line for each changed file}
     *
     * @param paths which changes
     */
    public String stat(String... paths) {
        return call("stat", paths).text();
    }

    /**
     * Writes changes to the host. It refuses a path that the host has changed too, and git's hooks and settings.
     *
     * @param paths which changes
     * @return what was written, and what was refused
     */
    public Applied apply(String... paths) {
        return applied(call("apply", paths));
    }

    /**
     * Does {@link #apply} for every change.
     *
     * @return what was written, and what was refused
     */
    public Applied applyAll() {
        return applied(call("apply-all", new Object[0]));
    }

    private static Applied applied(Fields reply) {
        List<Change> written = new ArrayList<>();
        List<Refusal> refused = new ArrayList<>();
        while (reply.hasNext()) {
            Change change = read(reply);
            String reason = reply.text();
            if (reason.isEmpty()) {
                written.add(change);
            } else {
                refused.add(new Refusal(change, reason));
            }
        }
        return new Applied(List.copyOf(written), List.copyOf(refused));
    }

    /**
     * Drops changes, so that commands see the host's files again.
     *
     * @param paths which changes
     */
    public void discard(String... paths) {
        call("discard", paths);
    }

    /** Drops every change. */
    public void discardAll() {
        bash.call("changes.discard-all");
    }

    private Fields call(String operation, Object[] paths) {
        return bash.call("changes." + operation + (hasIgnored ? "+ignored" : ""), paths);
    }

    private static Change read(Fields reply) {
        return new Change(reply.text(), Kind.valueOf(reply.text()), reply.flag(), reply.flag());
    }
}

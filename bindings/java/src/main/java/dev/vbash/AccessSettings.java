package dev.vbash;

import static dev.vbash.Fields.present;

import dev.vbash.Bash.Builder;
import java.nio.file.FileSystems;
import java.nio.file.Path;

/** The builder's mounts and network. */
abstract class AccessSettings extends CallbackSettings {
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
     * Lets a {@linkplain Builder#buildForTenant tenant} mount this host path, or what lies below it.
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
     * Mounts a host path. A path of another file system, such as a zip file's, is mounted as
     * {@link FileProvider#of} gives it, and needs no prefix.
     *
     * @param guest the absolute path that commands see
     * @param host the file or folder on this machine, or a folder of another file system
     * @param mode what commands may do to it
     * @return this builder
     */
    public Builder mount(String guest, Path host, MountMode mode) {
        if (present(host).getFileSystem() != FileSystems.getDefault()) {
            return mount(guest, FileProvider.of(host), mode);
        }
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
}

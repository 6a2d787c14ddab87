package dev.vbash;

import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.NotDirectoryException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Turns a provider's paths into those of a folder, and lets none lead out of it. */
final class ConfinedFolder {
    /**
     * Where a path leads.
     *
     * @param path a path with no link in it, except perhaps as its last name
     * @param above the real folders that led there, from the top
     * @param crossesLink whether one of those was reached by a link
     */
    record Entry(Path path, List<Path> above, boolean crossesLink) {}

    private final Path top;

    ConfinedFolder(Path folder) throws IOException {
        top = folder.toRealPath();
        if (!Files.isDirectory(top)) {
            throw new NotDirectoryException(folder.toString());
        }
    }

    /** The entry need not exist, but its folder must. */
    Entry find(String path) throws IOException {
        Entry entry = new Entry(top, List.of(), false);
        if (path.isEmpty()) {
            return entry;
        }
        for (String name : path.split("/", -1)) {
            Path folder = follow(entry);
            // A missing folder is told by whatever uses the entry.
            if (Files.isRegularFile(folder)) {
                throw new NotDirectoryException(path);
            }
            entry = within(entry, folder, folder.resolve(singleName(name)));
        }
        return entry;
    }

    /** The same, for a change. A command takes a link for a folder, so {@code rm -r} would empty what it leads to. */
    Entry findToChange(String path) throws IOException {
        Entry entry = find(path);
        if (entry.crossesLink()) {
            throw new AccessDeniedException(path, null, "a symbolic link leads there");
        }
        return entry;
    }

    /** The entry of {@code child}, which lies in {@code folder}, where {@code parent} leads. */
    static Entry within(Entry parent, Path folder, Path child) {
        List<Path> above = new ArrayList<>(parent.above());
        above.add(folder);
        return new Entry(child, above, parent.crossesLink() || !folder.equals(parent.path()));
    }

    Path follow(Entry entry) throws IOException {
        return target(entry).orElseThrow(
                () -> new AccessDeniedException(entry.path().toString(), null, "the link leads out, or nowhere"));
    }

    /** It is empty for a link that leads out, nowhere, or back to a folder on the way, which would never end. */
    Optional<Path> target(Entry entry) {
        if (!Files.exists(entry.path()) && !Files.isSymbolicLink(entry.path())) {
            return Optional.of(entry.path());
        }
        // Every entry is resolved, since a Windows junction does not count as a symbolic link.
        try {
            Path real = entry.path().toRealPath();
            return Optional.of(real).filter(path -> path.startsWith(top) && !entry.above().contains(path));
        } catch (IOException dangling) {
            return Optional.empty();
        }
    }

    /** To Windows and to a zip file, a name with a backslash is several, and one with a colon may be a drive. */
    private Path singleName(String name) {
        Path parsed = top.getFileSystem().getPath(name);
        boolean isSingle = parsed.getRoot() == null && parsed.getNameCount() == 1 && !name.isEmpty();
        boolean isDots = name.equals(".") || name.equals("..");
        boolean hasLostSeparator = name.contains("\\") && !parsed.toString().contains("\\");
        if (!isSingle || isDots || hasLostSeparator) {
            throw new InvalidPathException(name, "it is not one name in this file system");
        }
        return parsed;
    }
}

package dev.vbash;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.NotDirectoryException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;

/**
 * Turns a provider's paths into those of a folder, and lets none lead out of it.
 *
 * <p>It follows no link, even within the folder. The sandbox cannot know that a provider's file is one, so a link to
 * {@code .env} would get past its guards, and {@code rm -r} of a link would empty the folder that it leads to.
 */
final class ConfinedFolder {
    private final Path top;

    ConfinedFolder(Path folder) throws IOException {
        top = folder.toRealPath();
        if (!Files.isDirectory(top)) {
            throw new NotDirectoryException(folder.toString());
        }
    }

    /** Only the last name of the result may be a link, or missing. */
    Path find(String path) throws IOException {
        Path found = top;
        if (!path.isEmpty()) {
            for (String name : path.split("/", -1)) {
                checkThatItIsAFolder(found);
                found = found.resolve(singleName(name));
            }
        }
        return found;
    }

    static void checkThatItIsAFolder(Path path) throws IOException {
        if (!isFolder(Files.readAttributes(path, BasicFileAttributes.class, NOFOLLOW_LINKS))) {
            throw new NotDirectoryException(path.toString());
        }
    }

    /** A Windows junction is a link that counts as a directory, and as something else too. */
    static boolean isFolder(BasicFileAttributes attributes) {
        return attributes.isDirectory() && !attributes.isOther();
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

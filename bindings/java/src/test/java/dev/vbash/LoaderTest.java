package dev.vbash;

import static dev.vbash.Checks.assertContains;
import static dev.vbash.Checks.inOwnJvm;
import static dev.vbash.Checks.need;
import static dev.vbash.Checks.succeeds;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.lang.ref.WeakReference;
import java.net.URI;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

@Tag("own-jvm")
@Timeout(120)
class LoaderTest {
    @TempDir
    Path top;

    /** Prints the folder that the loaded copy was in, or why there is none. */
    static final class PrintFolder {
        public static void main(String[] args) throws IOException {
            try (Bash bash = Bash.builder().build()) {
                bash.execOrThrow("true");
                String maps = Files.readString(Path.of("/proc/self/maps"));
                System.out.println(maps.replaceAll("(?s).*? (/[^\n]*)/vbash\\d+/libvbash_jni.*", "$1"));
            } catch (BashException failure) {
                System.out.println(failure.status() + " " + failure.getMessage());
            }
        }
    }

    /** A sandbox with callbacks, behind a type that all class loaders share. A null script closes it. */
    public static final class Application implements UnaryOperator<String> {
        private final Bash bash;
        private int calls;

        public Application() {
            bash = Bash.builder().onEvent(event -> {}).command("count", call -> ++calls).build();
        }

        @Override
        public String apply(String script) {
            if (script == null) {
                bash.close();
                return "";
            }
            return bash.execOrThrow(script).stdout().strip();
        }
    }

    /** Runs two applications side by side, and a third once the second's class loader is garbage. */
    static final class Applications {
        public static void main(String[] args) throws Exception {
            UnaryOperator<String> first = deploy();
            first.apply("name=first; count; count; true");
            WeakReference<ClassLoader> second = useAnother("second");
            System.out.println(first.apply("count; echo $name $?"));
            first.apply(null);
            while (second.get() != null) {
                System.gc();
                Thread.sleep(10);
            }
            useAnother("third");
        }

        private static WeakReference<ClassLoader> useAnother(String name) throws Exception {
            UnaryOperator<String> application = deploy();
            System.out.println(application.apply("count; echo ${name:-" + name + "} $?"));
            application.apply(null);
            return new WeakReference<>(application.getClass().getClassLoader());
        }

        @SuppressWarnings("unchecked")
        private static UnaryOperator<String> deploy() throws Exception {
            URL[] classes = Stream.of(Bash.class, Application.class)
                    .map(type -> type.getProtectionDomain().getCodeSource().getLocation())
                    .toArray(URL[]::new);
            ClassLoader loader = new URLClassLoader(classes, ClassLoader.getPlatformClassLoader());
            return (UnaryOperator<String>) loader.loadClass(Application.class.getName()).getConstructor().newInstance();
        }
    }

    @Test
    void eachClassLoaderHasItsOwnSandboxesAndCanBeCollected() throws Exception {
        List<String> expected = List.of("second 1", "first 3", "third 1");
        assertEquals(expected, inOwnJvm(Applications.class, Map.of()).lines().toList());
        String named = "-Dbashkit.native.path=" + Path.of(URI.create(BashkitRuntime.library()));
        assertEquals(expected, inOwnJvm(Applications.class, Map.of(), named).lines().toList());
    }

    @Test
    @EnabledOnOs(OS.LINUX)
    void aNoexecTemporaryFolderIsPassedOver() throws Exception {
        Path home = folder("home", 0700);
        assertEquals(top.toRealPath().resolve("tmp").toString(), load("exec", home, ""));
        assertEquals(home.toString(), load("noexec", home, ""));
        try (Stream<Path> left = Files.list(home)) {
            assertEquals(List.of(), left.toList());
        }
    }

    @Test
    @EnabledOnOs(OS.LINUX)
    void noFolderIsUsedThatOthersCanWriteTo() throws Exception {
        Path shared = folder("shared", 0777);
        Path below = folder("shared/own", 0700);
        Path home = folder("home", 01777);
        String message = load("noexec", home, below.toString());
        assertTrue(message.startsWith("6 cannot load the native library"), message);
        assertContains(message, "another user can write to " + shared + ")");
        assertContains(message, "another user can write to " + home + ")");
        assertContains(message, "set -Djava.io.tmpdir to a writable folder that is not mounted noexec");

        Files.setAttribute(shared, "unix:mode", 0755);
        assertEquals(below.toString(), load("noexec", home, below.toString()));
    }

    private Path folder(String name, int mode) throws IOException {
        return Files.setAttribute(Files.createDirectory(top.resolve(name)), "unix:mode", mode).toRealPath();
    }

    /** Loads the library in a mount namespace, whose temporary folder is a tmpfs with this option. */
    private String load(String option, Path home, String runtimeFolder) throws Exception {
        String temporary = Files.createDirectories(top.resolve("tmp")).toString();
        need(succeeds("unshare", "-Urm", "mount", "-t", "tmpfs", "tmpfs", temporary), "unshare and user namespaces");
        String script = "mount -t tmpfs -o \"$1,mode=700\" tmpfs \"$2\" && shift 2 && exec \"$@\"";
        List<String> launcher = List.of("unshare", "-Urm", "sh", "-c", script, "sh", option, temporary);
        Map<String, String> variables = Map.of("XDG_RUNTIME_DIR", runtimeFolder, "XDG_CACHE_HOME", "");
        return inOwnJvm(launcher, PrintFolder.class, variables, "-Djava.io.tmpdir=" + temporary, "-Duser.home=" + home);
    }
}

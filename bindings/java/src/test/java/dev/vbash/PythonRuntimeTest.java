package dev.vbash;

import static dev.vbash.Checks.assertContains;
import static dev.vbash.Checks.assertFails;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.vbash.PythonRuntime.Stage;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PythonRuntimeTest {
    private static final String ANSWER = "python3 -c 'print(6 * 7)'";

    @Test
    void withoutARuntimeTheFixIsNamed(@TempDir Path folder) {
        try (Bash bash = Bash.builder().python(PythonRuntime.at(folder)).build()) {
            assertContains(bash.exec(ANSWER).stderr(), "not installed; install it with PythonRuntime.installer()");
        }
        assertFails(BashException.INVALID_CONFIGURATION, "not installed", () -> PythonRuntime.open(folder));
    }

    @Test
    void aWrongArchiveIsRefused(@TempDir Path folder) throws IOException {
        Path other = Files.writeString(folder.resolve("other"), "other");
        PythonRuntime.Installer installer = PythonRuntime.installer().archiveFile(other).folder(folder.resolve("python"));
        assertFails(BashException.INVALID_ARGUMENT, "its SHA-256 is not", installer::install);
    }

    @Test
    void anInstallationTellsOfItsStagesAndIsDoneOnce(@TempDir Path folder) {
        List<Stage> stages = new ArrayList<>();
        PythonRuntime.Installer installer = PythonRuntime.installer()
                .archiveFile(Checks.pythonArchive())
                .folder(folder)
                .onProgress(progress -> stages.add(progress.stage()));
        installer.install();
        installer.install();
        assertEquals(List.of(Stage.UNPACKING, Stage.COMPILING, Stage.LIBRARY, Stage.STARTING), stages);
        try (Bash bash = Bash.builder().python(PythonRuntime.open(folder)).build()) {
            assertEquals("42\n", bash.execOrThrow(ANSWER).stdout());
        }
    }

    @Test
    void forksAndTenantsGetTheRuntime() {
        try (Bash bash = Bash.builder().python(Checks.python()).buildForTenant("{}"); Bash fork = bash.fork()) {
            assertEquals("42\n7\n", fork.execOrThrow(ANSWER + "; sqlite3 :memory: 'select 7'").stdout());
        }
    }

    @Test
    void aMountDoesNotReachTheRuntime(@TempDir Path folder) throws IOException {
        Path kept = Files.createDirectory(folder.resolve("python"));
        Bash.Builder builder = Bash.builder().allowMountsUnder(folder).workspace(folder, MountMode.READ_WRITE);
        try (Bash bash = builder.python(PythonRuntime.at(kept)).build()) {
            bash.exec("touch python/new elsewhere");
        }
        assertFalse(Files.exists(kept.resolve("new")));
        assertTrue(Files.exists(folder.resolve("elsewhere")));
    }
}

package dev.vbash;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class GuardsTest {
    @TempDir
    Path project;

    private Bash.Builder builder() {
        return Bash.builder().allowMountsUnder(project).workspace(project, MountMode.READ_WRITE);
    }

    private static ExecResult exec(Bash.Builder builder, String script) {
        try (Bash bash = builder.build()) {
            return bash.exec(script);
        }
    }

    @Test
    void aSecretFileIsMaskedUntilItIsGranted() throws IOException {
        Path secret = Files.writeString(project.resolve(".env"), "fake-secret");
        ExecResult masked = exec(builder(), "cat .env");
        assertEquals("", masked.stdout());
        assertEquals("read", masked.denials().get(0).kind());
        assertTrue(masked.denials().get(0).message().contains("Builder.allowRead(Path.of("));

        assertEquals("fake-secret", exec(builder().allowRead(secret), "cat .env").stdout());
        assertEquals("fake-secret", exec(builder().mount("/named", secret), "cat /named").stdout());
        assertThrows(BashException.class, () -> Bash.builder().allowRead(secret).build());
    }

    @Test
    void whatTheHostRunsIsProtectedUntilItIsGranted() {
        Path settings = project.resolve(".mcp.json");
        assertEquals("write", exec(builder(), "echo x > .mcp.json").denials().get(0).kind());
        assertFalse(Files.exists(settings));
        exec(builder().allowWrite(settings), "echo x > .mcp.json");
        assertTrue(Files.exists(settings));
    }

    @Test
    void moreCanBeHidden() throws IOException {
        Files.writeString(project.resolve("a.db"), "rows");
        assertEquals("rows", exec(builder(), "cat a.db").stdout());
        assertEquals("", exec(builder().deny("*.db"), "cat a.db").stdout());
    }

    @Test
    void theDiskHasALimit() {
        String script = "head -c 4M /dev/zero > big";
        LimitExceededException ended =
                assertThrows(LimitExceededException.class, () -> exec(builder().maxDiskBytes(1 << 20), script));
        assertEquals(LimitExceededException.Limit.DISK, ended.limit());
        assertEquals(0, exec(builder(), script).exitCode());
    }
}
